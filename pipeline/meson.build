library_sources += files(
  'startup.cpp',
)
