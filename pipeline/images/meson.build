library_folders += {
  'pipeline-images': files(
    'element_driver.cpp',
    'image_buffers.cpp',
    'image_model.cpp',
    'input_checks.cpp',
    'prepared_step.cpp',
    'stream_steps.cpp',
  ),
}
