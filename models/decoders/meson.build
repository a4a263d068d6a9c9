library_folders += {
  'models-decoders': files(
    'attributes.cpp',
    'blobs.cpp',
    'decoders.cpp',
    'detector.cpp',
    'embeddings.cpp',
    'grids.cpp',
    'maps.cpp',
    'overlap.cpp',
    'registered.cpp',
    'rows.cpp',
    'setup.cpp',
    'text.cpp',
    'torchvision.cpp',
    'ultralytics.cpp',
  ),
}
