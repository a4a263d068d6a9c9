library_sources += files(
  'file_glob.cpp',
  'shard.cpp',
  'outputs.cpp',
  'steps.cpp',
  'sources.cpp',
  'reader.cpp',
  'config.cpp',
)
