runtime_folders += {
  'quantizer': files(
    'assembly.cpp',
    'grids.cpp',
    'placement.cpp',
    'quantizer.cpp',
    'rounding.cpp',
    'search.cpp',
    'statistics.cpp',
  ),
}
