# A project of its own, as an application's would be: meson setup build-examples examples
project('ocellus-examples', 'c', 'cpp', default_options: ['c_std=c99', 'cpp_std=c++20', 'warning_level=2'])

ocellus = dependency('ocellus')

foreach name : ['callback', 'count', 'detect', 'push', 'probe', 'decoder', 'onnx_converter', 'device']
  executable(name, name + '.cpp', dependencies: ocellus)
endforeach
executable('step', 'step.cpp', dependencies: ocellus)
executable('appsink', 'appsink.cpp', dependencies: [ocellus, dependency('gstreamer-app-1.0')])
executable('results', 'results.c', dependencies: ocellus)
executable('runtime', 'runtime.cpp', dependencies: dependency('ocellus-runtime'))
