# Debian's packages of single OpenCV modules have no pkg-config file, and the whole of it is too much to link.
opencv_headers = dependency('opencv4', required: false).partial_dependency(compile_args: true, includes: true)
if not opencv_headers.found()
  opencv_headers = declare_dependency(compile_args: '-isystem/usr/include/opencv4')
endif
opencv_dep = declare_dependency(
  dependencies: [opencv_headers.as_system(), cpp.find_library('opencv_core'), cpp.find_library('opencv_imgproc')],
)

library_deps += [dependency('glib-2.0'), dependency('yaml-cpp'), opencv_dep]
library_folders += {'models': files('resolve.cpp')}

subdir('support')
subdir('results')
subdir('cards')
subdir('decoders')
subdir('zoo')
