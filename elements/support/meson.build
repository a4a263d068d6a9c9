library_folders += {
  'elements-support': files(
    'broker_stats.cpp',
    'canvas.cpp',
    'diagnosis.cpp',
    'errors.cpp',
    'launch.cpp',
    'logging.cpp',
    'mapped_frame.cpp',
    'passwords.cpp',
    'placeholders.cpp',
    'polygons.cpp',
    'written_files.cpp',
  ),
}
