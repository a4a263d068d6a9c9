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

runtime_archive = static_library(
  'ocellus-runtime-internals',
  runtime_sources,
  dependencies: [fmt_dep, runtime_private_deps],
  kwargs: archive_options,
)
runtime_lib = shared_library('ocellus-runtime', link_whole: runtime_archive, kwargs: library_options)
runtime_internals_dep = declare_dependency(
  link_with: runtime_archive,
  include_directories: root_include,
  dependencies: fmt_dep,
)
runtime_dep = declare_dependency(link_with: runtime_lib, include_directories: root_include, dependencies: fmt_dep)
