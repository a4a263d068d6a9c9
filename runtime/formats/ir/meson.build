runtime_private_deps += dependency('pugixml')
runtime_folders += {
  'ir': files(
    'attributes.cpp',
    'layer.cpp',
    'port_maps.cpp',
    'read_elementwise.cpp',
    'read_networks.cpp',
    'read_signals.cpp',
    'read_tensors.cpp',
    'reader.cpp',
    'vocabulary.cpp',
    'weights.cpp',
    'write_loops.cpp',
    'write_networks.cpp',
    'write_tensors.cpp',
    'writer.cpp',
    'xml.cpp',
  ),
}
