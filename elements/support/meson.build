library_sources += files(
  'written_files.cpp',
  'placeholders.cpp',
  'passwords.cpp',
)
