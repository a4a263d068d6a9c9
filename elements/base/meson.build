library_sources += files(
  'async_element.cpp',
  'frame_queue.cpp',
  'instance.cpp',
  'property.cpp',
  'async_driver.cpp',
  'reconnection.cpp',
  'registration.cpp',
  'sync_element.cpp',
)
