library_folders += {
  'pipeline-build': files(
    'chains.cpp',
    'launch.cpp',
    'monitor_branch.cpp',
    'skip_counter.cpp',
    'source_pipeline.cpp',
    'video_encoder.cpp',
  ),
}
