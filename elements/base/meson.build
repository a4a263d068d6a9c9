library_folders += {
  'elements-base': files(
    'async_driver.cpp',
    'async_element.cpp',
    'contract.cpp',
    'frame_queue.cpp',
    'instance.cpp',
    'plugin_loader.cpp',
    'property.cpp',
    'reconnection.cpp',
    'registration.cpp',
    'source_kind.cpp',
    'step_state.cpp',
    'succession.cpp',
    'sync_element.cpp',
    'upstream_check.cpp',
    'upstream_results.cpp',
  ),
}
