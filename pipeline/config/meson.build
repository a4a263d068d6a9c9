library_folders += {
  'pipeline-config': files(
    'config.cpp',
    'earlier_results.cpp',
    'file_glob.cpp',
    'file_list.cpp',
    'folder_checks.cpp',
    'outputs.cpp',
    'reader.cpp',
    'shard.cpp',
    'sources.cpp',
    'state.cpp',
    'steps.cpp',
    'variables.cpp',
    'video_format.cpp',
  ),
}
