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
subdir('models')
subdir('elements')
subdir('pipeline')
subdir('tools')
if get_option('tests')
  subdir('tests')
endif
