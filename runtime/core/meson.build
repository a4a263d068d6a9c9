runtime_folders += {
  'core': files(
    'cpu_account.cpp',
    'cpu_quota.cpp',
    'element_type.cpp',
    'file_versions.cpp',
    'image.cpp',
    'image_sampling.cpp',
    'layout.cpp',
    'parallel.cpp',
    'registry.cpp',
    'shape.cpp',
    'tensor.cpp',
  ),
}
