plugin_folders += {
  'zones': files(
    'count_keeper.cpp',
    'counter.cpp',
    'saved_zone.cpp',
    'upstream_tracker.cpp',
    'zone_settings.cpp',
    'zones.cpp',
  ),
}
