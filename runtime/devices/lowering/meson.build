runtime_sources += files(
  'nodes.cpp',
  'ops.cpp',
  'space_to_depth.cpp',
  'transposes.cpp',
)
