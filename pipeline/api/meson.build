library_sources += files(
  'analysed_frame.cpp',
  'push_source.cpp',
  'pipeline.cpp',
)
