library_sources += files(
  'text.cpp',
  'yaml.cpp',
)
