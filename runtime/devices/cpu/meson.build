# Highway builds the kernels once for each instruction set. These add nothing that the others lack, and SVE's
# vectors cannot be kept in arrays.
highway_args = ['-DHWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_AVX3_DL|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128)']
highway_dep = dependency('libhwy')
# The fuzzers' build counts branches, which in the inner loops would only make its tests crawl.
without_coverage = cpp.get_supported_arguments('-fno-sanitize-coverage=inline-8bit-counters,pc-table')
# For Arm, GCC moves loads ahead before it allocates registers, and then has to spill a tile's sums.
is_gcc_for_arm = cpp.get_id() == 'gcc' and host_machine.cpu_family() == 'aarch64'
keep_order = is_gcc_for_arm ? ['-fno-schedule-insns'] : []

cpu_kernels = static_library(
  'cpu-kernels',
  files(
    'half/half_gemm.cpp',
    'integer/kernels/depthwise.cpp',
    'integer/kernels/gemm.cpp',
    'integer/kernels/rows.cpp',
    'integer/kernels/winograd.cpp',
    'kernels/conversions.cpp',
    'dynamic_quantization/kernels.cpp',
    'kernels/depthwise.cpp',
    'kernels/differences.cpp',
    'kernels/gemm.cpp',
    'kernels/image_rows.cpp',
    'kernels/overlaps.cpp',
    'kernels/reductions.cpp',
    'kernels/rows.cpp',
    'kernels/sampling.cpp',
    'kernels/transpose.cpp',
    'kernels/winograd.cpp',
  ),
  cpp_args: [highway_args, without_coverage, keep_order],
  dependencies: highway_dep,
  # Unoptimised, every vector operation is a call, and a debug build could not keep up with a camera.
  # Highway includes each file again for every instruction set, so they cannot be joined.
  kwargs: archive_options + {
    'override_options': ['optimization=2', 'unity=off'],
    'gnu_symbol_visibility': 'inlineshidden',
  },
)
runtime_parts += cpu_kernels
runtime_private_deps += highway_dep

runtime_folders += {
  'cpu': files(
    'cpu_device.cpp',
    'image_to_tensor.cpp',
    'layers/chain.cpp',
    'layers/conversion.cpp',
    'layers/convolution.cpp',
    'layers/copy.cpp',
    'layers/depthwise_convolution.cpp',
    'layers/direct_convolution.cpp',
    'layers/elementwise.cpp',
    'layers/epilogue.cpp',
    'layers/image.cpp',
    'layers/line_layer.cpp',
    'layers/matmul.cpp',
    'layers/pooling.cpp',
    'layers/recurrent.cpp',
    'layers/reduction.cpp',
    'layers/resize.cpp',
    'layers/strided_copy.cpp',
    'layers/transposed_convolution.cpp',
    'layers/winograd_convolution.cpp',
    'lowering/chains.cpp',
    'lowering/narrow_convolutions.cpp',
    'lowering/resizes.cpp',
    'ops.cpp',
    'resamplers.cpp',
  ),
  'cpu-half': files('half/half_weights.cpp'),
  'cpu-integer': files(
    'integer/depthwise_convolution.cpp',
    'integer/direct_convolution.cpp',
    'integer/elementwise.cpp',
    'integer/epilogue.cpp',
    'integer/grids.cpp',
    'integer/layers.cpp',
    'integer/lookup_tables.cpp',
    'integer/matrix.cpp',
    'integer/ops.cpp',
    'integer/quantize_early.cpp',
    'integer/resampling.cpp',
    'integer/store_in_bytes.cpp',
    'integer/winograd_convolution.cpp',
  ),
  'cpu-dynamic-quantization': files(
    'dynamic_quantization/choice.cpp',
    'dynamic_quantization/grid_layers.cpp',
    'dynamic_quantization/integer_layer.cpp',
    'dynamic_quantization/ops.cpp',
    'dynamic_quantization/patterns.cpp',
  ),
  'cpu-dynamic': files(
    'dynamic/grid_sample.cpp',
    'dynamic/ops.cpp',
    'dynamic/per_shape.cpp',
    'dynamic/roi_align.cpp',
    'dynamic/scatter.cpp',
    'dynamic/suppression.cpp',
  ),
}
