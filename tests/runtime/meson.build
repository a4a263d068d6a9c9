runtime_test_sources = []
runtime_test_deps = []

runtime_test_sources += files('core/core_test.cpp', 'core/cpu_account_test.cpp')
runtime_test_sources += files('execution/executor_test.cpp')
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
runtime_test_sources += files(
  'devices.cpp',
  'devices/combined_test.cpp',
  'devices/known_leaks.cpp',
  'execution/request_behaviour_test.cpp',
  'formats/ir_test.cpp',
  'graph/building_test.cpp',
  'ops/control_flow_test.cpp',
  'ops/detection_test.cpp',
  'passes/passes_test.cpp',
  'prepost/builtin_processing_test.cpp',
  'prepost/processor_test.cpp',
  'properties_test.cpp',
  'random_graph.cpp',
)
runtime_test_deps += cpp.find_library('rapidcheck')
runtime_test_sources += custom_target(
  input: ['guide.awk', meson.project_source_root() / 'docs/runtime.md'],
  output: 'guide_test.cpp',
  command: [find_program('awk'), '-f', '@INPUT@'],
  capture: true,
)
tests_vendors = vendor_libraries.length() > 0
if tests_vendors
  vendor_dep = declare_dependency(link_with: vendor_archive, compile_args: '-DOCELLUS_VENDOR_DEVICES')
  runtime_test_deps += vendor_dep
endif
executable('run-steps', 'run_steps.cpp', dependencies: runtime_internals_dep, override_options: test_options)

runtime_tests = executable(
  'runtime-tests',
  runtime_test_sources,
  dependencies: [test_support_dep, runtime_internals_dep, runtime_test_deps],
  override_options: test_options,
)
test('runtime', runtime_tests, env: test_env, protocol: 'gtest', timeout: 900)
subdir('devices')
