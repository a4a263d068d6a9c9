runtime_test_sources = []
runtime_test_deps = []

runtime_test_sources += files('core/core_test.cpp')
runtime_test_sources += files('serving/server_test.cpp')

runtime_tests = executable(
  'runtime-tests',
  runtime_test_sources,
  dependencies: [test_support_dep, runtime_test_deps],
  override_options: test_options,
)
test('runtime', runtime_tests, env: test_env, protocol: 'gtest', timeout: 900)
subdir('devices')
