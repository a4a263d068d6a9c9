runtime_sources += files('body_inference.cpp', 'control_flow_if.cpp', 'control_flow_loops.cpp')
runtime_private_deps += dependency('eigen3', include_type: 'system')
runtime_sources += files(
  'builder.cpp',
  'composite.cpp',
  'convolution.cpp',
  'einsum.cpp',
  'elements.cpp',
  'elementwise.cpp',
  'indexing.cpp',
  'matrix.cpp',
  'movement.cpp',
  'pooling.cpp',
  'quantization.cpp',
  'recurrent.cpp',
  'reduction.cpp',
  'reshape.cpp',
  'resize.cpp',
  'roi_pooling.cpp',
  'rules.cpp',
  'sampling.cpp',
  'selection.cpp',
  'signal.cpp',
  'window.cpp',
)
runtime_sources += files('image.cpp')
runtime_sources += files('color.cpp', 'detection_heads.cpp', 'detection_output.cpp', 'detection_priors.cpp')
