library_folders += {
  'pipeline-api': files(
    'allocator.cpp',
    'analysed_frame.cpp',
    'function_step.cpp',
    'packed_image.cpp',
    'pipeline.cpp',
    'push_source.cpp',
    'site.cpp',
  ),
}
