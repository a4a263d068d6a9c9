library_sources += files(
  'attributes.cpp',
  'blobs.cpp',
  'decoders.cpp',
  'detector.cpp',
  'grids.cpp',
  'maps.cpp',
  'overlap.cpp',
  'rows.cpp',
  'setup.cpp',
  'text.cpp',
  'ultralytics.cpp',
  'registered.cpp',
)
