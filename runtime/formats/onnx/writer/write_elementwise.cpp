// Writers of elementwise ops.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "runtime/core/check.hpp"
#include "runtime/formats/onnx/writer/onnx_op.hpp"
#include "runtime/formats/onnx/writer/writer.hpp"
#include "runtime/graph/rewrite.hpp"
#include "runtime/ops/builder.hpp"
#include "runtime/ops/elementwise.hpp"

namespace ocellus::onnx_writer {
namespace {

using op::BinaryKind;
using op::UnaryKind;

/// ONNX's name for an op that has no attributes, or an empty name.
std::string_view plain_name(UnaryKind kind) {
  using enum UnaryKind;
  static const std::map<UnaryKind, std::string_view> names{
      {abs, "Abs"},          {negate, "Neg"},      {sign, "Sign"},
      {floor, "Floor"},      {ceiling, "Ceil"},    {round, "Round"},
      {sqrt, "Sqrt"},        {exp, "Exp"},         {log, "Log"},
      {erf, "Erf"},          {sin, "Sin"},         {cos, "Cos"},
      {tan, "Tan"},          {asin, "Asin"},       {acos, "Acos"},
      {atan, "Atan"},        {sinh, "Sinh"},       {cosh, "Cosh"},
      {tanh, "Tanh"},        {asinh, "Asinh"},     {acosh, "Acosh"},
      {atanh, "Atanh"},      {relu, "Relu"},       {sigmoid, "Sigmoid"},
      {is_nan, "IsNaN"},     {logical_not, "Not"}, {hard_swish, "HardSwish"},
      {softplus, "Softplus"}};
  return names.contains(kind) ? names.at(kind) : "";
}

std::string_view plain_name(BinaryKind kind) {
  using enum BinaryKind;
  static const std::map<BinaryKind, std::string_view> names{
      {add, "Add"},         {subtract, "Sub"},
      {multiply, "Mul"},    {divide, "Div"},
      {power, "Pow"},       {minimum, "Min"},
      {maximum, "Max"},     {equal, "Equal"},
      {less, "Less"},       {less_equal, "LessOrEqual"},
      {greater, "Greater"}, {greater_equal, "GreaterOrEqual"},
      {logical_and, "And"}, {logical_or, "Or"},
      {logical_xor, "Xor"}};
  return names.contains(kind) ? names.at(kind) : "";
}

Ports write_unary(const Node& node, const op::Unary& op) {
  const Port& x = node.input(0);
  const auto bound = [&](float value) { return constant(Tensor::scalar(value).as(x.type())); };
  switch (op.kind) {
    case UnaryKind::leaky_relu: return as_onnx(node, {"LeakyRelu", {{"alpha", op.alpha}}}, {x});
    case UnaryKind::elu: return as_onnx(node, {"Elu", {{"alpha", op.alpha}}}, {x});
    case UnaryKind::hard_sigmoid:
      return as_onnx(node, {"HardSigmoid", {{"alpha", op.alpha}, {"beta", op.beta}}}, {x});
    case UnaryKind::clamp: return as_onnx(node, {"Clip"}, {x, bound(op.alpha), bound(op.beta)});
    case UnaryKind::swish: return {x * sigmoid(x)};
    case UnaryKind::mish: return {x * unary(UnaryKind::tanh, unary(UnaryKind::softplus, x))};
    // This is the order of PyTorch's exports, which ONNX Runtime fuses.
    case UnaryKind::gelu: return {x * (unary(UnaryKind::erf, x / std::numbers::sqrt2) + 1) * 0.5};
    case UnaryKind::gelu_tanh: {
      const Port inner = (x + x * x * x * 0.044715) * std::sqrt(2 / std::numbers::pi);
      return {x * (unary(UnaryKind::tanh, inner) + 1) * 0.5};
    }
    default: return plain_name(op.kind).empty() ? Ports{} : as_onnx(node, {plain_name(op.kind)}, {x});
  }
}

Ports write_binary(const Node& node, BinaryKind kind) {
  const Port& a = node.input(0);
  const Port& b = node.input(1);
  const bool divides = kind == BinaryKind::divide || kind == BinaryKind::mod || kind == BinaryKind::floor_mod;
  // ONNX Runtime can end the process when it divides an integer by 0, or the lowest integer by -1.
  if (divides && !is_float(a.type()) &&
      std::ranges::any_of(known_integers(b), [](std::int64_t divisor) { return divisor <= 0; }))
    unsupported("an integer divisor is not positive");
  switch (kind) {
    case BinaryKind::not_equal: return {unary(UnaryKind::logical_not, equal(a, b))};
    case BinaryKind::mod: return as_onnx(node, {"Mod", {{"fmod", 1}}}, {a, b});
    case BinaryKind::floor_mod: return is_float(a.type()) ? Ports{} : as_onnx(node, {"Mod"}, {a, b});
    case BinaryKind::prelu:
      // ONNX broadcasts only the slopes.
      if (value_of(b) && a.shape() == node.output_info().shape) return as_onnx(node, {"PRelu"}, {a, b});
      return {select(less(a, 0), a * b, a)};
    default: return plain_name(kind).empty() ? Ports{} : as_onnx(node, {plain_name(kind)}, {a, b});
  }
}

Ports write_convert(const Node& node, ElementType type) {
  Port x = node.input(0);
  // Our conversion saturates, and ONNX leaves that case undefined.
  if (is_float(x.type()) && is_integer(type) && size_of(type) <= 2) {
    const auto limit = [&](double infinity) { return Tensor::scalar(infinity).as(type).item<float>(); };
    x = clamp(convert(x, ElementType::f32), limit(-HUGE_VAL), limit(HUGE_VAL));
  }
  return as_onnx(node, {"Cast", {{"to", onnx_type_code(type)}}}, {x});
}

}  // namespace

Ports write_elementwise(const Node& node) {
  if (const auto* op = node.as<op::Unary>()) return write_unary(node, *op);
  if (const auto* op = node.as<op::Binary>()) return write_binary(node, op->kind);
  if (const auto* op = node.as<op::Convert>()) return write_convert(node, op->type);
  return node.is<op::Select>() ? as_onnx(node, {"Where"}, node.inputs()) : Ports{};
}

}  // namespace ocellus::onnx_writer
