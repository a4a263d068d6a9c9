# The plugin. support/, meta/, base/ and inference/ are part of libocellus, and the top-level meson.build adds them.
plugin_folders = {}
plugin_deps = []

subdir('meta/standard')

# A folder for each element.
subdir('alerts')
subdir('audio')
subdir('classify')
subdir('clip')
subdir('decode')
subdir('detect')
subdir('infer')
subdir('preprocess')
subdir('export')
subdir('import')
subdir('overlay')
subdir('publish')
subdir('record')
subdir('redact')
subdir('rtsp')
subdir('select')
subdir('snapshot')
subdir('src')
subdir('store')
subdir('track')
subdir('zones')

plugin_parts = []
foreach name, sources : plugin_folders
  plugin_parts += static_library(
    name,
    sources,
    dependencies: [ocellus_dep, plugin_deps],
    gnu_symbol_visibility: 'inlineshidden',
    pic: true,
  )
endforeach
plugin_folder = meson.current_build_dir()
plugin = shared_library(
  'gstocellus',
  'plugin.cpp',
  link_whole: plugin_parts,
  cpp_args: '-DOCELLUS_VERSION="@0@"'.format(meson.project_version()),
  dependencies: [ocellus_dep, plugin_deps],
  gnu_symbol_visibility: 'inlineshidden',
  link_args: '-Wl,--version-script=' + meson.current_source_dir() / 'exports.map',
  install: true,
  install_rpath: get_option('rpath') ? '$ORIGIN/..' : '',
  install_dir: get_option('libdir') / 'gstreamer-1.0',
)
meson.add_devenv({'GST_PLUGIN_PATH': plugin_folder}, method: 'prepend')
