model_tests = executable(
  'model-tests',
  files('decoder_test.cpp', 'decoding.cpp', 'resolve_test.cpp', 'results_test.cpp', 'text_test.cpp', 'video_test.cpp'),
  glib_leaks,
  dependencies: [test_support_dep, ocellus_internals_dep, dependency('gstreamer-app-1.0')],
  override_options: test_options,
)
test('models', model_tests, env: test_env, protocol: 'gtest', timeout: 900)
