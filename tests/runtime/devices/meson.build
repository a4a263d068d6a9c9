# A binary of its own, which is also cross-compiled and run for other processors.
kernel_tests = executable(
  'kernel-tests',
  files('change_test.cpp', 'cpu_dynamic_test.cpp', 'cpu_test.cpp', 'dynamic_quantization_test.cpp', 'gpu.cpp', 'half_test.cpp', 'image_to_tensor_test.cpp', 'integer_kernels_test.cpp', 'integer_layers_test.cpp', 'known_leaks.cpp', 'masked_test.cpp'),
  opencl_dep.found() ? files('gpu_test.cpp') : [],
  cpp_args: highway_args,
  dependencies: [test_support_dep, runtime_internals_dep, highway_dep, opencl_dep],
  override_options: test_options,
)
test('kernels', kernel_tests, env: test_env, protocol: 'gtest', timeout: 900)
if tests_vendors
  vendor_tests = executable(
    'vendor-tests',
    'vendor_test.cpp',
    dependencies: [test_support_dep, vendor_dep, runtime_internals_dep],
    override_options: test_options,
  )
  test('vendor', vendor_tests, env: test_env, protocol: 'gtest', timeout: 900)
endif
