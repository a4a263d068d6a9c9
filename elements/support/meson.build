library_sources += files(
  'diagnosis.cpp',
  'errors.cpp',
  'written_files.cpp',
  'placeholders.cpp',
  'passwords.cpp',
)
