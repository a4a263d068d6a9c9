runtime_folders += {
  'combined': files(
    'agreement.cpp',
    'auto.cpp',
    'combined.cpp',
    'dispatcher.cpp',
    'hetero.cpp',
    'multi.cpp',
    'partition.cpp',
  ),
}
