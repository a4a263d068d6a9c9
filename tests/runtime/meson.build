runtime_test_sources = []
runtime_test_deps = []

runtime_test_sources += files('core/core_test.cpp')
runtime_test_sources += files('serving/server_test.cpp')

runtime_test_sources += files(
  'formats/npy_test.cpp',
  'formats/onnx_cases_test.cpp',
  'formats/onnx_errors_test.cpp',
  'formats/onnx_test.cpp',
  'formats/onnx_text.cpp',
  'formats/op_table_test.cpp',
  'ops/ops_test.cpp',
)
runtime_test_deps += [onnx_proto_dep, cpp.find_library('onnx')]

runtime_tests = executable(
  'runtime-tests',
  runtime_test_sources,
  dependencies: [test_support_dep, runtime_test_deps],
  override_options: test_options,
)
test('runtime', runtime_tests, env: test_env, protocol: 'gtest', timeout: 900)
subdir('devices')
