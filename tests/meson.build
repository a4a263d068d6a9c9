gtest_deps = [dependency('gtest'), dependency('gmock')]
# Test code is large and runs once, so it is not worth optimising.
test_options = ['optimization=0', 'unity_size=10']
test_env = environment(
  {
    'GST_PLUGIN_PATH': plugin_folder,
    'GST_REGISTRY': meson.current_build_dir() / 'registry.bin',
    'OCELLUS': meson.project_build_root() / 'tools' / 'ocellus',
    'OCELLUS_OFFLINE': '1',
    'OCELLUS_SOURCE_ROOT': meson.project_source_root(),
    'STATE_DIRECTORY': '',
    'XDG_STATE_HOME': meson.current_build_dir() / 'state',
  },
)
# The GPU is held to the same tolerances as the CPU, and PoCL stands in where there is none. ThreadSanitizer
# cannot see how PoCL's own threads are synchronised.
if get_option('b_sanitize') != 'thread'
  test_env.set('OCELLUS_OPENCL_ANY', '1')
endif
# Mesa's drivers leak as they load, even where they find no device.
if get_option('b_sanitize').startswith('address')
  test_env.set('OCL_ICD_VENDORS', '/etc/OpenCL/vendors/pocl.icd')
endif

subdir('support')
subdir('runtime')
subdir('models')
subdir('elements')
subdir('fuzz')

# The examples are a project of their own. This is never built: it tells clang-tidy how to read them.
examples = []
foreach name : ['appsink', 'callback', 'decoder', 'device', 'onnx_converter', 'probe', 'push', 'runtime']
  examples += files('..' / 'examples' / name + '.cpp')
endforeach
static_library('examples', examples, dependencies: ocellus_dep, build_by_default: false)
