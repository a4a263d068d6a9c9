runtime_sources = []
runtime_private_deps = [dependency('tbb'), dependency('threads')]

subdir('core')
subdir('graph')
subdir('ops')
subdir('passes')
subdir('prepost')
subdir('formats')
subdir('execution')
subdir('devices')
subdir('serving')

runtime_lib = library(
  'ocellus-runtime',
  runtime_sources,
  include_directories: root_include,
  dependencies: [fmt_dep, runtime_private_deps],
  version: meson.project_version(),
  install: true,
)
runtime_dep = declare_dependency(link_with: runtime_lib, include_directories: root_include, dependencies: fmt_dep)
