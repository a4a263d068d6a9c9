element_test_sources = files('glib_locks.cpp', 'harness.cpp', 'toys.cpp') + glib_leaks
element_test_deps = [dependency('gstreamer-check-1.0')]

element_test_sources += files('import_test.cpp', 'track_test.cpp')
element_test_sources += files('../../elements/track/box_grid.cpp')
element_test_sources += files(
  'audio_test.cpp',
  'base_test.cpp',
  'incremental_test.cpp',
  'inference_test.cpp',
  'live_test.cpp',
  'logging_test.cpp',
  'manual_test.cpp',
  'memory_test.cpp',
  'real_models_test.cpp',
  'streams_test.cpp',
  'upstream_check_test.cpp',
)
element_test_sources += files('overlay_test.cpp', 'publish_test.cpp', 'redact_test.cpp', 'zones_test.cpp')
element_test_sources += files('alerts_test.cpp', 'lasting_state_test.cpp', 'object_filter_test.cpp')
element_test_sources += files('delivery_queue_test.cpp')
foreach name : ['backlog', 'backlog_saver', 'backlog_warnings', 'delivery_queue', 'queue_file', 'saved_messages']
  element_test_sources += files('../../elements/publish' / name + '.cpp')
endforeach
# The supervisor's share this binary, for its harness and its toy models.
element_test_sources += files('../pipeline/supervisor_test.cpp')
element_test_deps += dependency('gstreamer-allocators-1.0')
element_test_sources += files('extension_test.cpp', '../pipeline/embedding_test.cpp')
element_test_sources += files('geometry_test.cpp', 'standard_metas.cpp', 'regions_test.cpp')
element_test_sources += files('writer_threads_test.cpp')
if analytics_dep.found()
  element_test_sources += files('analytics_test.cpp')
  element_test_deps += analytics_dep
endif
element_test_sources += files('../pipeline/forks_test.cpp', '../pipeline/stream_steps_test.cpp')

element_tests = executable(
  'element-tests',
  element_test_sources,
  dependencies: [test_support_dep, ocellus_dep, element_test_deps],
  override_options: test_options,
)
test('elements', element_tests, env: test_env, depends: plugin, protocol: 'gtest', timeout: 1800)
