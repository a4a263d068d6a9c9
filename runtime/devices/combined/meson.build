runtime_folders += {
  'combined': files(
    'auto.cpp',
    'dispatcher.cpp',
    'hetero.cpp',
    'multi.cpp',
    'partition.cpp',
  ),
}
