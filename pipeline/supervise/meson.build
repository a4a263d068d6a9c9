library_sources += files(
  'truncation.cpp',
  'status_tracker.cpp',
  'running_source.cpp',
  'supervised_source.cpp',
  'supervisor.cpp',
)
