runtime_folders += {
  'combined': files(
    'auto.cpp',
    'combined.cpp',
    'dispatcher.cpp',
    'hetero.cpp',
    'multi.cpp',
    'partition.cpp',
  ),
}
