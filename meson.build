project(
  'ocellus',
  'cpp',
  version: '0.1.0',
  license: 'Apache-2.0',
  meson_version: '>=1.0',
  default_options: ['cpp_std=c++20', 'warning_level=2', 'optimization=2', 'debug=false'],
)

cpp = meson.get_compiler('cpp')
# Designated initialisers that leave out defaulted members are the house style.
add_project_arguments('-Wno-missing-field-initializers', language: 'cpp')
root_include = include_directories('.')
fmt_dep = dependency('fmt')

# Each folder depends only on those before it.
subdir('runtime')

# libocellus is what the plugin and applications share. `library_deps` stay private to it.
gst_deps = [
  dependency('gstreamer-1.0', version: '>=1.22'),
  dependency('gstreamer-base-1.0'),
  dependency('gstreamer-video-1.0'),
]
library_sources = []
library_deps = []
subdir('models')
subdir('elements/base')
subdir('pipeline')
ocellus_lib = library(
  'ocellus',
  library_sources,
  dependencies: [runtime_dep, gst_deps, library_deps],
  version: meson.project_version(),
  install: true,
)
ocellus_dep = declare_dependency(link_with: ocellus_lib, dependencies: [runtime_dep, gst_deps])

subdir('elements')
subdir('tools')
if get_option('tests')
  subdir('tests')
endif
