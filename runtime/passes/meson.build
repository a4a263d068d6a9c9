runtime_folders += {
  'passes': files(
    'batch.cpp',
    'compression.cpp',
    'constant_folding.cpp',
    'image_fusion.cpp',
    'manager.cpp',
    'simplify.cpp',
    'stateful.cpp',
  ),
}
