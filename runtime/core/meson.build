runtime_sources += files(
  'registry.cpp',
  'cpu_quota.cpp',
  'element_type.cpp',
  'image.cpp',
  'image_sampling.cpp',
  'layout.cpp',
  'parallel.cpp',
  'shape.cpp',
  'tensor.cpp',
)
