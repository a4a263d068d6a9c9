runtime_sources += files(
  'nodes.cpp',
  'ops.cpp',
  'transposes.cpp',
)
