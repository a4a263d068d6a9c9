library_sources += files(
  'errors.cpp',
  'written_files.cpp',
  'placeholders.cpp',
  'passwords.cpp',
)
