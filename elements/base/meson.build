library_sources += files(
  'async_element.cpp',
  'frame_queue.cpp',
  'instance.cpp',
  'meta.cpp',
  'property.cpp',
  'pump.cpp',
  'reconnection.cpp',
  'registration.cpp',
  'stream.cpp',
  'sync_element.cpp',
  'results_c.cpp',
)
