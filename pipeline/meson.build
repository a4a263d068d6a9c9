library_deps += dependency('gstreamer-app-1.0')

subdir('config')
subdir('build')
subdir('outputs')
subdir('supervise')
subdir('api')
subdir('http')
subdir('images')
