#include "runtime/devices/cpu/layers/convolution.hpp"

#include "runtime/ops/convolution.hpp"

namespace ocellus::cpu {

Layer make_convolution(const Node& node, WeightCache& weights) {
  if (const auto* transposed = channels_last<op::TransposedConvolution>(node)) {
    return make_transposed_convolution(node, {node, transposed->window, transposed->groups}, weights);
  }
  const auto* convolution = channels_last<op::Convolution>(node);
  if (convolution == nullptr) return nullptr;
  const Geometry geometry(node, convolution->window, convolution->groups);
  const auto pointwise = [](const Slide& slide) {
    return slide.kernel == 1 && slide.input == slide.output && !slide.reads_padding();
  };
  if (geometry.groups == 1 && pointwise(geometry.x) && pointwise(geometry.y)) {
    Layer integer = make_integer_convolution(node, geometry, weights);
    return integer ? std::move(integer) : make_pointwise_convolution(node, weights);
  }
  if (geometry.groups == geometry.channels && geometry.groups == geometry.filters) {
    return make_depthwise_convolution(node, geometry, weights);
  }
  if (Layer winograd = make_winograd_convolution(node, geometry, weights)) return winograd;
  return make_direct_convolution(node, geometry, weights);
}

}  // namespace ocellus::cpu
