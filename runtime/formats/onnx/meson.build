# Debian's libonnx has no pkg-config file.
onnx_proto_dep = declare_dependency(
  dependencies: [cpp.find_library('onnx_proto'), dependency('protobuf')],
  compile_args: ['-DONNX_ML=1', '-DONNX_NAMESPACE=onnx'],
)

# This code runs once for each node of a model, so it is built small, which also takes less time.
onnx_reader = static_library(
  'onnx-reader',
  'catalog.cpp',
  'control_flow.cpp',
  'converter.cpp',
  'converters/attention.cpp',
  'converters/builtin.cpp',
  'converters/elementwise.cpp',
  'converters/indexing.cpp',
  'converters/layers.cpp',
  'converters/normalization.cpp',
  'converters/quantization.cpp',
  'converters/recurrent.cpp',
  'converters/reductions.cpp',
  'converters/sampling.cpp',
  'converters/sequences.cpp',
  'converters/shapes.cpp',
  'converters/signal.cpp',
  'converters/support.cpp',
  'four_bit.cpp',
  'reader.cpp',
  'schedule.cpp',
  'scope.cpp',
  'tensors.cpp',
  dependencies: [fmt_dep, onnx_proto_dep],
  kwargs: archive_options + {'override_options': archive_options['override_options'] + ['optimization=s']},
)
onnx_writer = static_library(
  'onnx-writer',
  'writer/write_elementwise.cpp',
  'writer/write_networks.cpp',
  'writer/write_quantization.cpp',
  'writer/write_tensors.cpp',
  'writer/writer.cpp',
  dependencies: [fmt_dep, onnx_proto_dep],
  kwargs: archive_options + {'override_options': archive_options['override_options'] + ['optimization=s']},
)
runtime_parts += [onnx_reader, onnx_writer]
runtime_private_deps += onnx_proto_dep
