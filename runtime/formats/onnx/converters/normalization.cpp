#include "runtime/formats/onnx/converters/support.hpp"

namespace ocellus::onnx_format {
namespace {

float epsilon_of(const OnnxNode& node) { return node.attribute("epsilon", 1e-5F); }

Port mean_over(const Port& x, const Port& axes) {
  return make_node(op::Reduce{ReduceKind::mean, true}, {x, axes});
}

Port scaled_by_channel(const Port& x, const Port& scale, const Port& bias) {
  return x * along_axis(scale, x, 1) + along_axis(bias, x, 1);
}

/// Multiplies `x` by the node's input at index `scale`, and adds the optional input at index `bias`.
Port scaled(const OnnxNode& node, const Port& x, std::size_t scale, std::size_t bias) {
  const Port factor = widened(node.input(scale));
  const Port product = convert(x, factor.type()) * factor;
  return convert(node.has_input(bias) ? product + widened(node.input(bias)) : product,
                 node.input(scale).type());
}

Ports batch_norm(const OnnxNode& node) {
  if (node.attribute("training_mode", false)) unsupported("training is not supported");
  const Port& x = node.input(0);
  const auto input = [&](std::size_t index) { return convert(node.input(index), x.type()); };
  const Port scale = input(1) / unary(UnaryKind::sqrt, input(4) + epsilon_of(node));
  const Port bias = input(2) - input(3) * scale;
  // Before opset 9, the statistics could be per element of a sample rather than per channel.
  if (!node.attribute("spatial", true) && rank_of(scale) > 1) return {x * scale + bias};
  return {scaled_by_channel(x, scale, bias)};
}

Ports instance_norm(const OnnxNode& node) {
  const Port& x = node.input(0);
  return {scaled_by_channel(standardize(x, axes_from(x, 2), epsilon_of(node)), node.input(1), node.input(2))};
}

Ports group_norm(const OnnxNode& node) {
  const Port& x = node.input(0);
  const Port groups = standardize(reshape(x, {0, node.attribute<std::int64_t>("num_groups"), -1}),
                                  integers({2}), epsilon_of(node));
  // Before opset 21 the scale and the bias had a value for each group, not for each channel.
  if (node.opset() < 21)
    return {reshape_to(scaled_by_channel(groups, node.input(1), node.input(2)), {shape_of(x)})};
  return {scaled_by_channel(reshape_to(groups, {shape_of(x)}), node.input(1), node.input(2))};
}

/// The normalised tensor, its mean and the inverse of its standard deviation.
Ports layer_norm_of(const Port& x, const Port& axes, float epsilon) {
  const Port wide = convert(x, ElementType::f32);
  const Port mean = mean_over(wide, axes);
  const Port centred = wide - mean;
  return {standardize(x, axes, epsilon), mean,
          1 / unary(UnaryKind::sqrt, mean_over(centred * centred, axes) + epsilon)};
}

Ports layer_norm(const OnnxNode& node) {
  const Port x = widened(node.input(0));
  Ports outputs = layer_norm_of(x, axes_from(x, integer(node, "axis", -1)), epsilon_of(node));
  outputs[0] = scaled(node, outputs[0], 1, 2);
  return outputs;
}

Ports skip_layer_norm(const OnnxNode& node) {
  Port sum = node.input(0) + node.input(1);
  if (node.has_input(4)) sum = sum + node.input(4);
  Ports outputs = layer_norm_of(sum, integers({-1}), node.attribute("epsilon", 1e-12F));
  outputs[0] = scaled(node, outputs[0], 2, 3);
  outputs.push_back(sum);
  return outputs;
}

Ports rms_norm(const OnnxNode& node) {
  const Port x = widened(node.input(0));
  const Port mean_square = mean_over(x * x, axes_from(x, integer(node, "axis", -1)));
  return {scaled(node, x / unary(UnaryKind::sqrt, mean_square + epsilon_of(node)), 1, 2)};
}

Ports mean_variance_norm(const OnnxNode& node) {
  const Port axes = integers(node.attribute("axes", Shape{0, 2, 3}));
  const Port centred = node.input(0) - mean_over(node.input(0), axes);
  return {centred /
          (unary(UnaryKind::sqrt, mean_over(centred * centred, axes)) + node.attribute("epsilon", 1e-9F))};
}

Ports lp_norm(const OnnxNode& node) {
  const Port& x = node.input(0);
  const std::int64_t p = integer(node, "p", 2);
  check(p == 1 || p == 2, "expected 1 or 2 as p, found {}", p);
  const Port sum = reduce(ReduceKind::sum, p == 1 ? abs(x) : x * x, {integer(node, "axis", -1)}, true);
  return {x / select(equal(sum, 0), 1, p == 1 ? sum : unary(UnaryKind::sqrt, sum))};
}

Ports local_response(const OnnxNode& node) {
  return {local_response_norm(node.input(0), node.attribute<std::int64_t>("size"),
                              node.attribute("alpha", 1e-4F), node.attribute("beta", 0.75F),
                              node.attribute("bias", 1.0F))};
}

constexpr auto normalization_table = std::to_array<Builtin>({
    {"BatchNormalization", batch_norm},
    {"GroupNormalization", group_norm},
    {"InstanceNormalization", instance_norm},
    {"LRN", local_response},
    {"LayerNormalization", layer_norm, Inputs::exact},
    {"LpNormalization", lp_norm},
    {"MeanVarianceNormalization", mean_variance_norm},
    {"RMSNormalization", rms_norm, Inputs::exact},
    {"SimplifiedLayerNormalization", rms_norm, Inputs::exact},
    {"com.microsoft.SkipLayerNormalization", skip_layer_norm},
});

}  // namespace

Builtins normalization_converters() { return normalization_table; }

}  // namespace ocellus::onnx_format
