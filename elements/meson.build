plugin_sources = files('plugin.cpp')
plugin_deps = []

# A folder for each element. base/ is part of libocellus, and inference/ is what the next six share.
subdir('inference')
subdir('audio')
subdir('classify')
subdir('decode')
subdir('detect')
subdir('infer')
subdir('preprocess')
subdir('import')
subdir('overlay')
subdir('publish')
subdir('redact')
subdir('rtsp')
subdir('snapshot')
subdir('src')
subdir('track')
subdir('zones')
# standard/ is what export and import share.
subdir('meta/standard')
subdir('export')

plugin_folder = meson.current_build_dir()
plugin = shared_library(
  'gstocellus',
  plugin_sources,
  cpp_args: '-DOCELLUS_VERSION="@0@"'.format(meson.project_version()),
  dependencies: [ocellus_dep, plugin_deps],
  gnu_symbol_visibility: 'inlineshidden',
  link_args: '-Wl,--version-script=' + meson.current_source_dir() / 'exports.map',
  install: true,
  install_rpath: get_option('rpath') ? '$ORIGIN/..' : '',
  install_dir: get_option('libdir') / 'gstreamer-1.0',
)
meson.add_devenv({'GST_PLUGIN_PATH': plugin_folder}, method: 'prepend')
