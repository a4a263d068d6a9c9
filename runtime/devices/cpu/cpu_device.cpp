#include "runtime/devices/cpu/cpu_device.hpp"

#include <algorithm>

#include "runtime/devices/cpu/dynamic/dynamic.hpp"
#include "runtime/devices/cpu/dynamic/ops.hpp"
#include "runtime/devices/cpu/dynamic_quantization/ops.hpp"
#include "runtime/devices/cpu/integer/integer.hpp"
#include "runtime/devices/cpu/layers/layers.hpp"
#include "runtime/devices/cpu/lowering/lowering.hpp"
#include "runtime/devices/lowering/lowering.hpp"
#include "runtime/devices/lowering/quantized_weights.hpp"
#include "runtime/devices/lowering/quantizers.hpp"
#include "runtime/passes/constant_folding.hpp"
#include "runtime/passes/image_fusion.hpp"
#include "runtime/passes/simplify.hpp"

namespace ocellus::cpu {

std::shared_ptr<const Device> CpuDevice::configure(ComputePrecision precision,
                                                   const DeviceOptions& /*options*/) const {
  // f32 is also the default, so it does not undo an earlier choice of f16.
  if (precision == ComputePrecision::f32 || precision == precision_) return nullptr;
  return std::make_shared<CpuDevice>(precision);
}

std::shared_ptr<const Engine> CpuDevice::make_engine(const Model& model, int /*threads*/) const {
  prepare_for_integers(model);
  return nullptr;
}

void CpuDevice::optimize(const Model& model) const {
  // Fuse the preprocessing first. Otherwise simplify() would fold its mean and scale into a convolution, and
  // the remaining steps would no longer match the pattern.
  fuse_image_to_tensor(model);
  simplify(model);
}

void lower_to_layers(const Model& model) {
  const bool is_quantized = lowering::has_quantized_weights(model);
  if (is_quantized) lowering::pair_quantizers(model);
  // Simplify again, for control-flow bodies and for patterns that only static shapes reveal.
  simplify(model);
  lower_dynamic_quantization(model);
  lowering::fold_space_to_depth(model);
  join_narrow_convolutions(model);
  lowering::use_channels_last(model);
  transpose_before_enlarging(model);
  if (is_quantized) lowering::quantize_after_transposes(model);
  lowering::lower_quantization(model);
  lower_for_dynamic_kernels(model);
  fold_constants(model);
  if (is_quantized) quantize_early(model);
  lowering::fuse_epilogues(model);
  if (is_quantized) store_in_bytes(model);
}

void CpuDevice::lower(const Model& model) const {
  lower_to_layers(model);
  choose_dynamic_layers(model, true);
  chain_layers(model);
}

std::unique_ptr<Kernel> CpuDevice::make_kernel(const Node& node, WeightCache& weights) const {
  if (!has_elements(node)) return nullptr;
  if (auto kernel = make_integer_layer(node, weights)) return kernel;
  for (const auto make : {make_copy, make_strided_copy, make_elementwise, make_pooling, make_resize,
                          make_reduction, make_image, make_conversion, make_grid_layer}) {
    if (auto kernel = make(node)) return kernel;
  }
  for (const auto make : {make_chain, make_convolution, make_matmul}) {
    if (auto kernel = make(node, weights, precision_)) return kernel;
  }
  if (auto kernel = make_dynamic_integer_layer(node, weights)) return kernel;
  return make_recurrent(node, weights);
}

std::unique_ptr<DynamicKernel> CpuDevice::make_dynamic_kernel(const Node& node) const {
  for (const auto make : {make_suppression, make_roi_align, make_grid_sample, make_scatter, make_per_shape}) {
    if (auto kernel = make(node)) return kernel;
  }
  return nullptr;
}

}  // namespace ocellus::cpu
