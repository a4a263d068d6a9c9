library_sources += files(
  'polygons.cpp',
  'canvas.cpp',
  'mapped_frame.cpp',
  'broker_stats.cpp',
  'launch.cpp',
  'diagnosis.cpp',
  'errors.cpp',
  'written_files.cpp',
  'placeholders.cpp',
  'passwords.cpp',
)
