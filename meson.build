project(
  'ocellus',
  'cpp',
  version: '0.1.0',
  license: 'Apache-2.0',
  meson_version: '>=1.0',
  default_options: [
    'cpp_std=c++20',
    'warning_level=2',
    'optimization=2',
    'debug=false',
    'b_ndebug=true',
    # Most of a file's compile time goes to the standard headers, which a unity group reads once. Each folder is
    # an archive of its own and fits one group, so a new file recompiles only its folder.
    'unity=on',
    'unity_size=100',
    'pkgconfig.relocatable=true',
  ],
)

cpp = meson.get_compiler('cpp')
# Designated initialisers that leave out defaulted members are the house style.
add_project_arguments('-Wno-missing-field-initializers', language: 'cpp')
add_project_arguments(
  cpp.get_supported_arguments(
    # GCC 12 takes the files of a unity build for headers.
    '-Wno-subobject-linkage',
    # Keeps the checkout's path out of the binaries, so clones share what ccache has.
    '-fmacro-prefix-map=@0@=.'.format(meson.project_source_root()),
  ),
  language: 'cpp',
)
public_include = include_directories('include')
root_include = [include_directories('.'), public_include]
fmt_dep = dependency('fmt')
builds_tests = get_option('tests') and not meson.is_subproject()

# A library is first built as an archive, which the tests of its internals link. What it exports is marked in
# its headers; exports.map keeps the standard library's templates in.
archive_options = {
  # Clang ignores a header's mark for a function that is defined outside it, so it has to export them all.
  'gnu_symbol_visibility': cpp.get_id() == 'clang' ? 'default' : 'inlineshidden',
  'include_directories': root_include,
  # A parent project's unity size must not apply: Meson 1.0 cannot link an archive whole if its sources exactly
  # fill their last group.
  'override_options': ['unity_size=100'],
  'pic': true,
}
exports = meson.current_source_dir() / 'exports.map'
library_options = {
  # The first number is the soname's. It rises when programs have to be compiled again.
  'version': meson.project_version(),
  'link_args': '-Wl,--version-script=' + exports,
  'link_depends': exports,
  'install': true,
  'install_rpath': get_option('rpath') ? '$ORIGIN' : '',
}

# Each folder depends only on those before it.
subdir('runtime')

# libocellus is what the plugin and applications share. `library_deps` stay private to it.
gst_deps = [
  dependency('gstreamer-1.0', version: '>=1.22'),
  dependency('gstreamer-base-1.0'),
  dependency('gstreamer-video-1.0'),
]
library_folders = {}
library_deps = []
subdir('models')
subdir('elements/support')
subdir('elements/meta')
subdir('elements/base')
subdir('elements/packets')
subdir('elements/inference')
subdir('pipeline')
library_parts = []
foreach name, sources : library_folders
  library_parts += static_library(
    name,
    sources,
    dependencies: [runtime_dep, gst_deps, library_deps],
    kwargs: archive_options,
  )
endforeach
ocellus_archive = static_library(
  'ocellus-internals',
  link_whole: library_parts,
  dependencies: [runtime_dep, gst_deps, library_deps],
  kwargs: archive_options,
)
ocellus_lib = shared_library('ocellus', link_whole: ocellus_archive, kwargs: library_options)
ocellus_internals_dep = declare_dependency(link_with: ocellus_archive, dependencies: [runtime_dep, gst_deps])
ocellus_dep = declare_dependency(link_with: ocellus_lib, dependencies: [runtime_dep, gst_deps])

subdir('elements')
subdir('tools')
subdir('python')
subdir('include')
install_data('README.md', 'CHANGELOG.md', 'CONTRIBUTING.md', install_dir: get_option('datadir') / 'doc/ocellus')
foreach folder : ['docs', 'configs', 'examples']
  install_subdir(folder, install_dir: get_option('datadir') / 'doc/ocellus')
endforeach
if builds_tests
  subdir('tests')
endif
