runtime_folders += {
  'core': files(
    'cpu_quota.cpp',
    'element_type.cpp',
    'image.cpp',
    'image_sampling.cpp',
    'layout.cpp',
    'parallel.cpp',
    'registry.cpp',
    'shape.cpp',
    'tensor.cpp',
  ),
}
