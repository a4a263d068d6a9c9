library_folders += {
  'elements-support': files(
    'broker_stats.cpp',
    'canvas.cpp',
    'chain.cpp',
    'colorimetry.cpp',
    'database.cpp',
    'delivery_report.cpp',
    'diagnosis.cpp',
    'errors.cpp',
    'h264_encoder.cpp',
    'launch.cpp',
    'logging.cpp',
    'mapped_frame.cpp',
    'passwords.cpp',
    'placeholders.cpp',
    'polygons.cpp',
    'state_store.cpp',
    'written_files.cpp',
  ),
}
library_deps += dependency('sqlite3', version: '>=3.35')
