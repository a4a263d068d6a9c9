runtime_private_deps += dependency('pugixml')
runtime_sources += files(
  'attributes.cpp',
  'layer.cpp',
  'port_maps.cpp',
  'read_elementwise.cpp',
  'read_networks.cpp',
  'read_tensors.cpp',
  'reader.cpp',
  'spell_tensors.cpp',
  'vocabulary.cpp',
  'weights.cpp',
  'write_loops.cpp',
  'write_networks.cpp',
  'writer.cpp',
  'xml.cpp',
)
