// Chooses between integers and f32 for each layer that reads dynamically quantised values.
#include <algorithm>
#include <cmath>

#include "runtime/devices/cpu/dynamic_quantization/ops.hpp"
#include "runtime/devices/cpu/integer/matrix.hpp"
#include "runtime/devices/cpu/layers/convolution.hpp"
#include "runtime/ops/builder.hpp"
#include "runtime/ops/convolution.hpp"
#include "runtime/ops/matrix.hpp"
#include "runtime/ops/movement.hpp"

namespace ocellus::cpu {
namespace {

/// Whether the node is a convolution, or multiplies rows by one constant matrix.
bool has_constant_filters(const Node& node) {
  if (channels_last<op::Convolution>(node) != nullptr) return true;
  const auto* matmul = head_of(node).as<op::MatMul>();
  return matmul != nullptr && !matmul->transpose_a && has_elements(node) && value_of(node.input(1)) &&
         static_shape(node.input(1)).size() == 2 && static_shape(node.input(0)).size() > 1;
}

/// Whether the filters are the columns of the weights, and not their first axis.
bool has_filters_last(const Node& layer) {
  const auto* matmul = head_of(layer).as<op::MatMul>();
  return matmul != nullptr && !matmul->transpose_b;
}

/// The RoundToGrid whose values the port holds in the same order, or null.
NodePtr rounding_before(const Port& port) {
  NodePtr node = port.node();
  while (has_elements(*node) && keeps_element_order(*node)) node = NodePtr(node->input(0).node());
  return node->is<RoundToGrid>() ? node : nullptr;
}

bool is_faster_in_integers(const Node& layer) {
  const auto* convolution = channels_last<op::Convolution>(layer);
  if (convolution != nullptr && convolution->groups != 1) return false;
  const Tensor levels = integer_weights(layer);
  const std::optional<Packing> packing = levels ? packing_for(levels) : std::nullopt;
  if (!packing) return false;
  constexpr double pair_speed = 1.8;  // Relative to f32, as measured with AVX2.
  const double speed = pair_speed * (packing == Packing::quads ? dot_products().quad_speed : 1);
  return convolution == nullptr || winograd_tile({layer, convolution->window}, speed, false) == 0;
}

Port in_integers(const Node& layer, const Node& rounding) {
  Ports inputs = layer.inputs();
  inputs[0] = rounding.input(0);
  if (inputs[0].shape() != layer.input(0).shape())
    inputs[0] = reshape(inputs[0], static_shape(layer.input(0)));
  inputs.push_back(rounding.input(1));
  return make_node(DynamicIntegerLayer{layer.op()}, inputs, layer.name());
}

Port with_scaled_weights(const Node& layer, const Tensor& scales) {
  auto [op, inputs] = without_first_steps(layer, 1);
  const Tensor weights = value_of(inputs[1]).clone();
  const std::span<const float> factors = scales.values<float>();
  const std::size_t run = has_filters_last(layer) ? 1 : weights.size() / factors.size();
  for (std::size_t i = 0; float& weight : weights.values<float>())
    weight *= factors[i++ / run % factors.size()];
  inputs[1] = constant(weights);
  return make_node(op, inputs, layer.name());
}

}  // namespace

Tensor integer_weights(const Node& layer) {
  const Tensor& weights = value_of(layer.input(1));
  const auto is_level = [](float x) {
    return std::abs(x) <= 255 && x == static_cast<float>(static_cast<int>(x));
  };
  if (!std::ranges::all_of(weights.values<float>(), is_level)) return {};
  const Tensor levels = weights.as(ElementType::i16);
  return has_filters_last(layer) ? Op(op::Transpose{{1, 0}}).run({&levels, 1}).front() : levels;
}

Tensor channel_constants(const Node& layer, std::size_t step, Arithmetic kind) {
  const auto* fused = layer.as<Fused>();
  if (fused == nullptr || step >= fused->epilogue.size() || arithmetic_of(fused->epilogue[step]) != kind)
    return {};
  const Tensor& operand = value_of(layer.input(Fused::head_inputs + step));
  const std::int64_t channels = layer.output_info().shape.to_shape().back();
  return operand && element_count(operand.shape()) == channels ? operand : Tensor();
}

std::pair<Op, Ports> without_first_steps(const Node& layer, std::size_t steps) {
  Ports inputs = layer.inputs();
  if (steps == 0) return {layer.op(), inputs};
  Fused fused = *layer.as<Fused>();
  const auto count = static_cast<std::ptrdiff_t>(steps);
  fused.epilogue.erase(fused.epilogue.begin(), fused.epilogue.begin() + count);
  inputs.erase(inputs.begin() + Fused::head_inputs, inputs.begin() + Fused::head_inputs + count);
  return {fused.epilogue.empty() ? fused.head : Op(fused), inputs};
}

void choose_dynamic_layers(const Model& model, bool allows_integers) {
  rewrite(model, [&](const NodePtr& node) -> Ports {
    const NodePtr rounding = has_constant_filters(*node) ? rounding_before(node->input(0)) : nullptr;
    if (!rounding) return {};
    if (allows_integers && is_faster_in_integers(*node)) return {in_integers(*node, *rounding)};
    const Tensor scales = channel_constants(*node, 0, Arithmetic::multiply);
    return scales ? Ports{with_scaled_weights(*node, scales)} : Ports{};
  });
}

}  // namespace ocellus::cpu
