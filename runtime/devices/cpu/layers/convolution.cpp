#include "runtime/devices/cpu/layers/convolution.hpp"

#include "runtime/ops/convolution.hpp"

namespace ocellus::cpu {
namespace {

Layer choose_convolution(const Node& node, bool masked, WeightCache& weights, ComputePrecision precision) {
  if (const auto* transposed = channels_last<op::TransposedConvolution>(node)) {
    return make_transposed_convolution(node, {node, transposed->window, transposed->groups}, weights);
  }
  const auto* convolution = channels_last<op::Convolution>(node);
  if (convolution == nullptr) return nullptr;
  const Geometry geometry(node, convolution->window, convolution->groups);
  if (geometry.is_dense()) return make_pointwise_convolution(node, weights, precision);
  if (geometry.groups == geometry.channels && geometry.groups == geometry.filters)
    return make_depthwise_convolution(node, geometry, weights);
  if (Layer winograd = make_winograd_convolution(node, geometry, masked, weights, precision)) return winograd;
  return make_direct_convolution(node, geometry, weights, precision);
}

}  // namespace

Layer make_convolution(const Node& node, WeightCache& weights, ComputePrecision precision) {
  return choose_convolution(node, false, weights, precision);
}

Layer make_masked_convolution(const Node& node, WeightCache& weights, ComputePrecision precision) {
  return choose_convolution(node, true, weights, precision);
}

}  // namespace ocellus::cpu
