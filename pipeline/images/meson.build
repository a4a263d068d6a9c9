library_folders += {
  'pipeline-images': files(
    'element_driver.cpp',
    'image_buffers.cpp',
    'image_model.cpp',
    'prepared_step.cpp',
    'stream_steps.cpp',
  ),
}
