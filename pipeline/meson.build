library_sources += files(
  'config.cpp',
  'diagnosis.cpp',
  'launch.cpp',
  'outputs.cpp',
  'passwords.cpp',
  'reader.cpp',
  'runner.cpp',
  'running_source.cpp',
  'startup.cpp',
  'steps.cpp',
  'truncation.cpp',
)
