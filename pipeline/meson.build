library_sources += files(
  'record.cpp',
  'running_source.cpp',
  'supervised_source.cpp',
  'supervisor.cpp',
  'truncation.cpp',
  'analysed_frame.cpp',
  'inlet.cpp',
  'pipeline.cpp',
)
library_deps += dependency('gstreamer-app-1.0')
subdir('http')
subdir('config')
subdir('build')
subdir('outputs')
