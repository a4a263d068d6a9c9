library_sources += files(
  'guard.cpp',
  'instance.cpp',
  'meta.cpp',
  'picture.cpp',
  'property.cpp',
  'registration.cpp',
  'stream.cpp',
  'sync_element.cpp',
)
