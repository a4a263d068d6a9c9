plugin_folders += {
  'store': files(
    'analysis.cpp',
    'saved_events.cpp',
    'store.cpp',
    'store_file.cpp',
    'store_retention.cpp',
    'store_writer.cpp',
  ),
}
