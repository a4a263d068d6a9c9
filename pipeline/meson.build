library_sources += files(
  'config.cpp',
  'launch.cpp',
  'outputs.cpp',
  'reader.cpp',
  'runner.cpp',
  'running_source.cpp',
  'startup.cpp',
  'steps.cpp',
  'truncation.cpp',
)
