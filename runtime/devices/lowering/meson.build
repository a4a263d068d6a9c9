runtime_folders += {
  'lowering': files(
    'channels_last.cpp',
    'epilogues.cpp',
    'nodes.cpp',
    'ops.cpp',
    'quantization.cpp',
    'quantized.cpp',
    'quantized_weights.cpp',
    'quantizers.cpp',
    'space_to_depth.cpp',
    'transposes.cpp',
  ),
}
