library_sources += files(
  'stream.cpp',
  'results_c.cpp',
  'meta.cpp',
)
