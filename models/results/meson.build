library_sources += files(
  'json.cpp',
  'results.cpp',
)
