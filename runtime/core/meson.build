runtime_sources += files(
  'element_type.cpp',
  'image.cpp',
  'layout.cpp',
  'parallel.cpp',
  'shape.cpp',
  'tensor.cpp',
)
