library_sources += files(
  'launch.cpp',
  'diagnosis.cpp',
  'errors.cpp',
  'written_files.cpp',
  'placeholders.cpp',
  'passwords.cpp',
)
