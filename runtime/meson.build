# Each folder adds its sources to `runtime_folders`, or an archive with options of its own to `runtime_parts`.
runtime_folders = {}
runtime_parts = []
runtime_private_deps = [dependency('tbb'), dependency('threads')]

subdir('core')
subdir('graph')
subdir('ops')
subdir('passes')
subdir('prepost')
subdir('formats')
subdir('execution')
subdir('devices')
subdir('incremental')
subdir('quantizer')
subdir('serving')

foreach name, sources : runtime_folders
  runtime_parts += static_library(
    name,
    sources,
    # The reference must round alike on every processor, and compilers would fuse its multiply-adds on Arm.
    cpp_args: name == 'ops' ? ['-ffp-contract=off'] : [],
    dependencies: [fmt_dep, runtime_private_deps],
    kwargs: archive_options,
  )
endforeach
runtime_archive = static_library(
  'ocellus-runtime-internals',
  link_whole: runtime_parts,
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

subdir('devices/vendor')
if vendor_libraries.length() > 0
  # The runtime looks for device libraries in the folder `ocellus` beside it, in the build folder too.
  custom_target(
    'device-folder',
    output: 'ocellus',
    command: ['ln', '-sfn', 'devices/vendor', '@OUTPUT@'],
    depends: vendor_libraries,
    build_by_default: true,
  )
endif
