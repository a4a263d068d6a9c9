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
  std::optional<IntegerFilters> integers = IntegerFilters::of(node, geometry, weights);
  if (geometry.is_dense() && !integers) return make_pointwise_convolution(node, weights, precision);
  if (!geometry.is_dense() && geometry.groups == geometry.channels && geometry.groups == geometry.filters) {
    return make_depthwise_convolution(node, geometry, weights);
  }
  if (Layer winograd = make_winograd_convolution(node, geometry, integers ? integers->speed() : 1, masked,
                                                 weights, precision))
    return winograd;
  if (integers) integers->pack(node, geometry, weights);
  return make_direct_convolution(node, geometry, std::move(integers), weights, precision);
}

}  // namespace

Layer make_convolution(const Node& node, WeightCache& weights, ComputePrecision precision) {
  return choose_convolution(node, false, weights, precision);
}

Layer make_masked_convolution(const Node& node, WeightCache& weights, ComputePrecision precision) {
  return choose_convolution(node, true, weights, precision);
}

}  // namespace ocellus::cpu
