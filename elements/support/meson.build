library_folders += {
  'elements-support': files(
    'diagnosis.cpp',
    'errors.cpp',
    'file_marks.cpp',
    'logging.cpp',
    'passwords.cpp',
    'placeholders.cpp',
    'written_files.cpp',
    'delivery/broker_stats.cpp',
    'delivery/database.cpp',
    'delivery/delivery_report.cpp',
    'delivery/state_store.cpp',
    'launch/chain.cpp',
    'launch/h264_encoder.cpp',
    'launch/launch.cpp',
    'video/canvas.cpp',
    'video/colorimetry.cpp',
    'video/mapped_frame.cpp',
    'video/polygons.cpp',
  ),
}
library_deps += dependency('sqlite3', version: '>=3.35')
