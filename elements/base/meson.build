library_sources += files(
  'plugin_loader.cpp',
  'async_element.cpp',
  'frame_queue.cpp',
  'instance.cpp',
  'property.cpp',
  'async_driver.cpp',
  'reconnection.cpp',
  'registration.cpp',
  'sync_element.cpp',
)
