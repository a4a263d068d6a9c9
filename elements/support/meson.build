library_folders += {
  'elements-support': files(
    'broker_stats.cpp',
    'canvas.cpp',
    'chain.cpp',
    'colorimetry.cpp',
    'diagnosis.cpp',
    'errors.cpp',
    'h264_encoder.cpp',
    'launch.cpp',
    'logging.cpp',
    'mapped_frame.cpp',
    'passwords.cpp',
    'placeholders.cpp',
    'polygons.cpp',
    'written_files.cpp',
  ),
}
