runtime_folders += {
  'passes': files(
    'batch.cpp',
    'compression.cpp',
    'constant_folding.cpp',
    'held_weights.cpp',
    'image_fusion.cpp',
    'manager.cpp',
    'simplify.cpp',
    'stateful.cpp',
  ),
}
