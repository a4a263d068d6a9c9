gtest_deps = [dependency('gtest'), dependency('gmock')]
# Test code is large and runs once, so it is not worth optimising.
test_options = ['optimization=0']
test_env = environment(
  {
    'GST_PLUGIN_PATH': plugin_folder,
    'GST_REGISTRY': meson.current_build_dir() / 'registry.bin',
    'OCELLUS': meson.project_build_root() / 'tools' / 'ocellus',
    'OCELLUS_OFFLINE': '1',
    'OCELLUS_SOURCE_ROOT': meson.project_source_root(),
  },
)

subdir('support')
subdir('runtime')
subdir('models')
subdir('elements')
