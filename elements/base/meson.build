library_sources += files(
  'async_element.cpp',
  'frame_queue.cpp',
  'guard.cpp',
  'instance.cpp',
  'meta.cpp',
  'picture.cpp',
  'property.cpp',
  'pump.cpp',
  'registration.cpp',
  'stream.cpp',
  'sync_element.cpp',
)
