library_folders += {
  'pipeline-build': files(
    'launch.cpp',
    'monitor_branch.cpp',
    'source_pipeline.cpp',
    'video_encoder.cpp',
  ),
}
