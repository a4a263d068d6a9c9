library_folders += {
  'pipeline-config': files(
    'config.cpp',
    'file_glob.cpp',
    'outputs.cpp',
    'reader.cpp',
    'shard.cpp',
    'sources.cpp',
    'state.cpp',
    'steps.cpp',
    'video_format.cpp',
  ),
}
