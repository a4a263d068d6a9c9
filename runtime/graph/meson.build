runtime_folders += {
  'graph': files(
    'evaluate.cpp',
    'model.cpp',
    'node.cpp',
    'op.cpp',
    'port_lookup.cpp',
    'rewrite.cpp',
    'tensor_info.cpp',
    'terminals.cpp',
  ),
}
