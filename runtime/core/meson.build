runtime_folders += {
  'core': files(
    'cache_folder.cpp',
    'cpu_account.cpp',
    'cpu_quota.cpp',
    'element_type.cpp',
    'file_versions.cpp',
    'forks.cpp',
    'image.cpp',
    'image_sampling.cpp',
    'layout.cpp',
    'parallel.cpp',
    'registry.cpp',
    'shape.cpp',
    'tensor.cpp',
  ),
}
