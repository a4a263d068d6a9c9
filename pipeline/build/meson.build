library_sources += files(
  'launch.cpp',
)
