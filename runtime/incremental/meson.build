runtime_folders += {
  'incremental': files(
    'alignment.cpp',
    'block_mask.cpp',
    'change_detector.cpp',
    'masked_graph.cpp',
    'masked_model.cpp',
    'masked_nodes.cpp',
    'stream.cpp',
  ),
}
