library_sources += files(
)
library_deps += dependency('gstreamer-app-1.0')
subdir('http')
subdir('config')
subdir('build')
subdir('outputs')
subdir('supervise')
subdir('api')
