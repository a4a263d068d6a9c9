#include <cfloat>
#include <cmath>

#include "runtime/formats/onnx/converters/support.hpp"
#include "runtime/formats/onnx/four_bit.hpp"

namespace ocellus::onnx_format {
namespace {

Ports on_inputs(const Op& op, const OnnxNode& node) { return {make_node(op, node.inputs())}; }

template <UnaryKind Kind>
Ports plain(const OnnxNode& node) {
  return on_inputs(op::Unary{Kind}, node);
}

template <BinaryKind Kind>
Ports plain(const OnnxNode& node) {
  return on_inputs(op::Binary{Kind}, node);
}

Port fold_inputs(BinaryKind kind, const OnnxNode& node) {
  Port result = node.input(0);
  for (std::size_t i = 1; i < node.input_count(); ++i) result = binary(kind, result, node.input(i));
  return result;
}

template <BinaryKind Kind>
Ports variadic(const OnnxNode& node) {
  return {fold_inputs(Kind, node)};
}

Ports mean(const OnnxNode& node) { return {fold_inputs(BinaryKind::add, node) / node.input_count()}; }

Ports pow(const OnnxNode& node) {
  const Port& base = node.input(0);
  const Port& exponent = node.input(1);
  const ElementType type =
      !is_float(base.type()) && is_float(exponent.type()) ? ElementType::f64 : base.type();
  return {convert(power(convert(base, type), convert(exponent, type)), base.type())};
}

Ports mod(const OnnxNode& node) {
  return on_inputs(op::Binary{node.attribute("fmod", false) ? BinaryKind::mod : BinaryKind::floor_mod}, node);
}

Ports bit_shift(const OnnxNode& node) {
  const auto kind = choice<BinaryKind>(
      node, "direction", {{"LEFT", BinaryKind::shift_left}, {"RIGHT", BinaryKind::shift_right}});
  return on_inputs(op::Binary{kind}, node);
}

Ports prelu(const OnnxNode& node) {
  // Before opset 7, one-dimensional slopes applied per channel.
  const Port& slope = node.input(1);
  const bool by_channel = node.opset() < 7 && rank_of(slope) == 1 && rank_of(node.input(0)) > 1;
  return {binary(BinaryKind::prelu, node.input(0), by_channel ? along_axis(slope, node.input(0), 1) : slope)};
}

Ports clip(const OnnxNode& node) {
  Port x = node.input(0);
  const auto bound = [&](std::size_t index, std::string_view name, float absent) {
    return node.has_input(index) ? constant_value(node.input(index))
                                 : Tensor::scalar(node.attribute(name, absent));
  };
  const Tensor low = bound(1, "min", -FLT_MAX);
  const Tensor high = bound(2, "max", FLT_MAX);
  const bool floats_hold_bounds = is_float(x.type()) && x.type() != ElementType::f64;
  if (node.opset() < 11 || (low && high && floats_hold_bounds)) {
    return {clamp(x, low.item<float>(), high.item<float>())};
  }
  if (node.has_input(1)) x = maximum(x, as_scalar(node.input(1)));
  if (node.has_input(2)) x = minimum(x, as_scalar(node.input(2)));
  return {x};
}

Ports is_inf(const OnnxNode& node) {
  const auto finds = [&](std::string_view name, double infinity) {
    return equal(node.input(0), node.attribute(name, true) ? infinity : NAN);
  };
  return {binary(BinaryKind::logical_or, finds("detect_negative", -HUGE_VAL),
                 finds("detect_positive", HUGE_VAL))};
}

Ports reciprocal(const OnnxNode& node) { return {1 / node.input(0)}; }

// expm1 and log1p use forms that stay precise near 0, where adding or subtracting 1 would lose precision.
Ports expm1(const OnnxNode& node) {
  const Port& x = node.input(0);
  return {unary(UnaryKind::tanh, x / 2) * (unary(UnaryKind::exp, x) + 1)};
}

Ports log1p(const OnnxNode& node) {
  const Port& x = node.input(0);
  return {select(less(abs(x), 0.5), unary(UnaryKind::atanh, x / (x + 2)) * 2, unary(UnaryKind::log, x + 1))};
}

Ports leaky_relu(const OnnxNode& node) {
  return on_inputs(op::Unary{UnaryKind::leaky_relu, node.attribute("alpha", 0.01F)}, node);
}

Ports elu(const OnnxNode& node) {
  return on_inputs(op::Unary{UnaryKind::elu, node.attribute("alpha", 1.0F)}, node);
}

Ports selu(const OnnxNode& node) {
  return {unary(UnaryKind::elu, node.input(0), node.attribute("alpha", 1.6732632F)) *
          node.attribute("gamma", 1.050701F)};
}

Ports celu(const OnnxNode& node) {
  const float alpha = node.attribute("alpha", 1.0F);
  const Port& x = node.input(0);
  return {select(greater(x, 0), x, (unary(UnaryKind::exp, x / alpha) - 1) * alpha)};
}

Ports hard_sigmoid(const OnnxNode& node) {
  return on_inputs(
      op::Unary{UnaryKind::hard_sigmoid, node.attribute("alpha", 0.2F), node.attribute("beta", 0.5F)}, node);
}

Ports thresholded_relu(const OnnxNode& node) {
  return {select(greater(node.input(0), node.attribute("alpha", 1.0F)), node.input(0), 0)};
}

Ports softsign(const OnnxNode& node) { return {node.input(0) / (abs(node.input(0)) + 1)}; }

Ports shrink(const OnnxNode& node) {
  const Port& x = node.input(0);
  const Port real = is_float(x.type()) ? x : convert(x, ElementType::f64);
  const float bias = node.attribute("bias", 0.0F);
  const float limit = node.attribute("lambd", 0.5F);
  return {convert(select(less(real, -limit), real + bias, select(greater(real, limit), real - bias, 0)),
                  x.type())};
}

Port swish_of(const Port& x, float alpha) {
  return alpha == 1 ? unary(UnaryKind::swish, x) : x * sigmoid(x * alpha);
}

Ports swish(const OnnxNode& node) { return {swish_of(node.input(0), node.attribute("alpha", 1.0F))}; }

Ports quick_gelu(const OnnxNode& node) { return {swish_of(node.input(0), node.attribute("alpha", 1.702F))}; }

Ports gelu(const OnnxNode& node) {
  const auto kind =
      choice<UnaryKind>(node, "approximate", {{"none", UnaryKind::gelu}, {"tanh", UnaryKind::gelu_tanh}});
  return {unary(kind, node.input(0))};
}

template <UnaryKind Kind>
Ports after_bias(const OnnxNode& node) {
  return {unary(Kind, fold_inputs(BinaryKind::add, node))};
}

/// An activation of the first input, times the second.
template <Ports (*Activation)(const OnnxNode&)>
Ports gated(const OnnxNode& node) {
  return {Activation(node)[0] * node.input(1)};
}

// Affine and ImageScaler were removed from the standard, but old models still have them.
Ports affine(const OnnxNode& node) {
  return {node.input(0) * node.attribute("alpha", 1.0F) + node.attribute("beta", 0.0F)};
}

Ports image_scaler(const OnnxNode& node) {
  const Port& x = node.input(0);
  const Port bias = Operand(node.attribute("bias", std::vector{0.0F})).port_beside(x);
  return {x * node.attribute("scale", 1.0F) + along_axis(bias, x, 1)};
}

Ports where(const OnnxNode& node) { return on_inputs(op::Select{}, node); }

/// `type` is i8 or u8. An integer keeps its low 4 bits. A float that is out of range has no defined result,
/// and becomes 0, as in ONNX's tests.
Port cast_to_four_bit(const Port& x, ElementType type) {
  const int lowest = is_signed(type) ? -8 : 0;
  const Port whole = convert(x, ElementType::i64);
  const Port low_bits = binary(BinaryKind::floor_mod, whole - lowest, 16) + lowest;
  return as_four_bit(convert(is_float(x.type()) ? select(equal(whole, low_bits), whole, 0) : low_bits, type));
}

Ports cast_like(const OnnxNode& node) {
  const Port x = in_bytes(node.input(0));
  const Port& like = node.input(1);
  return {is_four_bit(like) ? cast_to_four_bit(x, like.type()) : convert(x, like.type())};
}

Ports cast(const OnnxNode& node) {
  const Port x = in_bytes(node.input(0));
  if (const auto bytes = four_bit_type(node.attribute<std::int64_t>("to")))
    return {cast_to_four_bit(x, *bytes)};
  const auto type = node.attribute<ElementType>("to");
  const Port in_float = type == ElementType::f32 ? integer_gemm_in_float(x) : Port();
  return {in_float ? in_float : convert(x, type)};
}

Ports dropout(const OnnxNode& node) {
  const auto is_zero = [&](std::size_t index) {
    const Tensor value = constant_value(node.input(index));
    return value && value.item<double>() == 0;
  };
  if (node.has_input(2) && !is_zero(2) && !(node.has_input(1) && is_zero(1)))  // training_mode and ratio
    unsupported("training is not supported");
  const Port& x = node.input(0);
  return {x, broadcast_to(number(1, node.opset() < 10 ? x.type() : ElementType::boolean), shape_of(x))};
}

constexpr auto elementwise_table = std::to_array<Builtin>({
    {"Abs", plain<UnaryKind::abs>},
    {"Acos", plain<UnaryKind::acos>},
    {"Acosh", plain<UnaryKind::acosh>},
    {"Add", plain<BinaryKind::add>},
    {"Affine", affine},
    {"And", plain<BinaryKind::logical_and>},
    {"Asin", plain<UnaryKind::asin>},
    {"Asinh", plain<UnaryKind::asinh>},
    {"Atan", plain<UnaryKind::atan>},
    {"Atanh", plain<UnaryKind::atanh>},
    {"BitShift", bit_shift},
    {"BitwiseAnd", plain<BinaryKind::bitwise_and>},
    {"BitwiseNot", plain<UnaryKind::bitwise_not>},
    {"BitwiseOr", plain<BinaryKind::bitwise_or>},
    {"BitwiseXor", plain<BinaryKind::bitwise_xor>},
    {"Cast", cast, Inputs::four_bit},
    {"CastLike", cast_like, Inputs::four_bit},
    {"Ceil", plain<UnaryKind::ceiling>},
    {"Celu", celu},
    {"Clip", clip},
    {"Cos", plain<UnaryKind::cos>},
    {"Cosh", plain<UnaryKind::cosh>},
    {"Div", plain<BinaryKind::divide>},
    {"Dropout", dropout},
    {"Elu", elu},
    {"Equal", plain<BinaryKind::equal>},
    {"Erf", plain<UnaryKind::erf>},
    {"Exp", plain<UnaryKind::exp>},
    {"Expm1", expm1},
    {"Floor", plain<UnaryKind::floor>},
    {"GeGLU", gated<gelu>},
    {"Gelu", gelu},
    {"Greater", plain<BinaryKind::greater>},
    {"GreaterOrEqual", plain<BinaryKind::greater_equal>},
    {"HardSigmoid", hard_sigmoid},
    {"HardSwish", plain<UnaryKind::hard_swish>},
    {"ImageScaler", image_scaler},
    {"IsInf", is_inf},
    {"IsNaN", plain<UnaryKind::is_nan>},
    {"LeakyRelu", leaky_relu},
    {"Less", plain<BinaryKind::less>},
    {"LessOrEqual", plain<BinaryKind::less_equal>},
    {"Log", plain<UnaryKind::log>},
    {"Log1p", log1p},
    {"Max", variadic<BinaryKind::maximum>},
    {"Mean", mean},
    {"Min", variadic<BinaryKind::minimum>},
    {"Mish", plain<UnaryKind::mish>},
    {"Mod", mod},
    {"Mul", plain<BinaryKind::multiply>},
    {"Neg", plain<UnaryKind::negate>},
    {"Not", plain<UnaryKind::logical_not>},
    {"Or", plain<BinaryKind::logical_or>},
    {"PRelu", prelu},
    {"Pow", pow},
    {"Reciprocal", reciprocal},
    {"Relu", plain<UnaryKind::relu>},
    {"Round", plain<UnaryKind::round>},
    {"Selu", selu},
    {"Shrink", shrink},
    {"Sigmoid", plain<UnaryKind::sigmoid>},
    {"Sign", plain<UnaryKind::sign>},
    {"Sin", plain<UnaryKind::sin>},
    {"Sinh", plain<UnaryKind::sinh>},
    {"Softplus", plain<UnaryKind::softplus>},
    {"Softsign", softsign},
    {"Sqrt", plain<UnaryKind::sqrt>},
    {"Sub", plain<BinaryKind::subtract>},
    {"Sum", variadic<BinaryKind::add>},
    {"SwiGLU", gated<swish>},
    {"Swish", swish},
    {"Tan", plain<UnaryKind::tan>},
    {"Tanh", plain<UnaryKind::tanh>},
    {"ThresholdedRelu", thresholded_relu},
    {"Where", where},
    {"Xor", plain<BinaryKind::logical_xor>},
    {"com.microsoft.BiasGelu", after_bias<UnaryKind::gelu>},
    {"com.microsoft.FastGelu", after_bias<UnaryKind::gelu_tanh>},
    {"com.microsoft.Gelu", gelu},
    {"com.microsoft.QuickGelu", quick_gelu},
});

}  // namespace

Builtins elementwise_converters() { return elementwise_table; }

}  // namespace ocellus::onnx_format
