model_tests = executable(
  'model-tests',
  files('decoder_test.cpp', 'decoding.cpp', 'results_test.cpp', 'text_test.cpp'),
  dependencies: [test_support_dep, ocellus_dep],
  override_options: test_options,
)
test('models', model_tests, env: test_env, protocol: 'gtest', timeout: 900)
