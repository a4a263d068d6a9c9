library_sources += files(
  'frame_tap.cpp',
  'video_files.cpp',
)
