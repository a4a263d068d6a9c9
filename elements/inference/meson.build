library_folders += {
  'inference': files(
    'analyser.cpp',
    'contracts.cpp',
    'decoding.cpp',
    'image_job.cpp',
    'loaded_model.cpp',
    'model_element.cpp',
    'object_filter.cpp',
    'sampler.cpp',
    'settings.cpp',
    'tensor_traits.cpp',
    'tiles.cpp',
  ),
}
