library_sources += files(
  'analysed_frame.cpp',
  'inlet.cpp',
  'pipeline.cpp',
)
library_deps += dependency('gstreamer-app-1.0')
subdir('http')
subdir('config')
subdir('build')
subdir('outputs')
subdir('supervise')
