// Writers of the quantisation ops. Each becomes QuantizeLinear or DequantizeLinear if those can express it,
// because runtimes look for them to compute in integers, and otherwise becomes arithmetic.
#include <algorithm>
#include <array>
#include <cmath>

#include "runtime/formats/onnx/writer/onnx_op.hpp"
#include "runtime/graph/rewrite.hpp"
#include "runtime/ops/builder.hpp"
#include "runtime/ops/convolution.hpp"
#include "runtime/ops/quantization.hpp"

namespace ocellus::onnx_writer {
namespace {

bool is_byte(ElementType type) { return type == ElementType::u8 || type == ElementType::i8; }

/// Returns nothing unless the scale and the zero point are single values, or are constants along one axis of
/// a constant. ONNX Runtime would fuse an activation's list of scales into kernels that take only one.
Ports write_linear(const Node& node, std::string_view type) {
  const Port& x = node.input(0);
  const Port& scale = node.input(1);
  const Port& zero = node.input(2);
  const PartialShape both = broadcast(scale.shape(), zero.shape());
  if (scale.type() != ElementType::f32 || !both.is_static() || !x.shape().has_rank()) return {};
  const Shape shape = both.to_shape();
  const std::int64_t count = element_count(shape);
  if (count == 1) return as_onnx(node, {type}, {x, as_scalar(scale), as_scalar(zero)});
  const auto along = std::ranges::find(shape, count);
  if (along == shape.end() || !value_of(x) || !value_of(scale) || !value_of(zero)) return {};
  const auto list = [&](const Tensor& values) {
    std::vector<double> entries = values.to_vector<double>();
    entries.resize(static_cast<std::size_t>(count), double{entries.front()});
    return constant(Tensor::of({count}, entries).as(values.type()));
  };
  const std::int64_t axis = static_cast<std::int64_t>(x.shape().rank()) - (shape.end() - along);
  return as_onnx(node, {type, {{"axis", axis}}}, {x, list(value_of(scale)), list(value_of(zero))});
}

Ports write_quantize(const Node& node) {
  const Port x = convert(node.input(0), ElementType::f32);
  const Port& zero = node.input(2);
  if (x == node.input(0) && is_byte(zero.type())) {
    if (Ports linear = write_linear(node, "QuantizeLinear"); !linear.empty()) return linear;
  }
  const Port steps = unary(op::UnaryKind::round, x / convert(node.input(1), x.type()));
  return {convert(steps + convert(zero, x.type()), zero.type())};
}

Ports write_dequantize(const Node& node) {
  const Port& x = node.input(0);
  const Port& scale = node.input(1);
  const Port& zero = node.input(2);
  const bool is_bias = x.type() == ElementType::i32 && value_of(zero) &&
                       std::ranges::none_of(known_integers(zero), std::identity());
  if (zero.type() == x.type() && (is_byte(x.type()) || is_bias)) {
    if (Ports linear = write_linear(node, "DequantizeLinear"); !linear.empty()) return linear;
  }
  const auto real = [](const Port& port) { return convert(port, ElementType::f32); };
  return {convert((real(x) - real(zero)) * real(scale), scale.type())};
}

/// A FakeQuantize's range as scales, and as the levels that stand for 0.
struct Grid {
  Tensor scale;
  std::vector<float> zeros;
};

/// Returns nothing unless 0 is one of the levels.
std::optional<Grid> grid_of(const Port& low, const Port& high, float steps) {
  if (!value_of(low) || !value_of(high)) return std::nullopt;
  const auto apply = [](op::BinaryKind kind, const Tensor& a, const Tensor& b) {
    return Op(op::Binary{kind}).run(std::array{a, b}).front();
  };
  const Tensor range = apply(op::BinaryKind::subtract, value_of(high), value_of(low));
  Grid grid{apply(op::BinaryKind::divide, range, Tensor::scalar(steps))};
  if (!std::ranges::all_of(grid.scale.values<float>(), [](float scale) { return scale > 0; }))
    return std::nullopt;
  for (const float lowest : apply(op::BinaryKind::divide, value_of(low), grid.scale).to_vector<float>()) {
    const float zero = std::round(-lowest);
    if (std::abs(zero + lowest) > 1e-3F || zero < 0 || zero > steps) return std::nullopt;
    grid.zeros.push_back(zero);
  }
  return grid;
}

/// Returns a null port unless the levels fit in bytes.
Port through_bytes(const Node& node, std::int64_t levels) {
  const Ports& in = node.inputs();
  if (levels > 256 || !std::ranges::all_of(in, [](const Port& x) { return x.type() == ElementType::f32; }))
    return {};
  const auto steps = static_cast<float>(levels - 1);
  const std::optional<Grid> from = grid_of(in[1], in[2], steps);
  const std::optional<Grid> to = grid_of(in[3], in[4], steps);
  if (!from || !to) return {};
  // A symmetric range becomes i8 with a zero point of 0, which is the only form that TensorRT takes.
  const float middle = std::ceil(steps / 2);
  const auto is_symmetric = [&](const Grid& grid) {
    return std::ranges::all_of(grid.zeros, [&](float zero) { return zero == middle; });
  };
  const auto zero_point = [&](const Grid& grid) {
    if (is_symmetric(*from) && is_symmetric(*to)) return Tensor(ElementType::i8, grid.scale.shape());
    return Tensor::of(grid.scale.shape(), grid.zeros).as(ElementType::u8);
  };
  const auto folded = [](const Port& port) -> Port {
    std::vector<Tensor> values;
    for (const Port& input : port.node()->inputs()) values.push_back(value_of(input));
    const bool known = std::ranges::all_of(values, [](const Tensor& value) { return bool(value); });
    return known ? Port(constant(port.node()->op().run(values).front())) : port;
  };
  const Port x = levels == 256 ? in[0] : folded(minimum(folded(maximum(in[0], in[1])), in[2]));
  const Port bytes =
      folded(make_node(op::Quantize{}, {x, constant(from->scale), constant(zero_point(*from))}));
  return make_node(op::Dequantize{}, {bytes, constant(to->scale), constant(zero_point(*to))});
}

Port write_fake_quantize(const Node& node, std::int64_t levels) {
  if (Port linear = through_bytes(node, levels)) return linear;
  const Ports& in = node.inputs();
  const Port level = unary(op::UnaryKind::round, (in[0] - in[1]) / (in[2] - in[1]) * (levels - 1));
  const Port inside = level / (levels - 1) * (in[4] - in[3]) + in[3];
  return select(less_equal(in[0], minimum(in[1], in[2])), in[3],
                select(greater(in[0], maximum(in[1], in[2])), in[4], inside));
}

}  // namespace

Ports write_quantization(const Node& node) {
  if (node.is<op::Quantize>()) return write_quantize(node);
  if (node.is<op::Dequantize>()) return write_dequantize(node);
  if (const auto* op = node.as<op::FakeQuantize>()) return {write_fake_quantize(node, op->levels)};
  return {};
}

void absorb_biases(const Model& model) {
  const Consumers consumers(model);
  rewrite(model, [&](const NodePtr& node) -> Ports {
    const auto* sum = node->as<op::Binary>();
    if (sum == nullptr || sum->kind != op::BinaryKind::add) return {};
    const Port& layer = node->input(0);
    const Tensor& bias = value_of(node->input(1));
    if (!layer.node()->is<op::Convolution>() || layer.node()->inputs().size() > 2 || !bias ||
        consumers.sole(layer) != node || !layer.shape().has_rank() || !layer.shape()[1].is_static())
      return {};
    Shape by_channel(layer.shape().rank(), 1);
    by_channel[1] = layer.shape()[1].size();
    if (bias.shape() != by_channel) return {};
    return {make_node(layer.node()->op(), {layer.node()->input(0), layer.node()->input(1),
                                           constant(bias.reshaped({by_channel[1]}))})};
  });
}

}  // namespace ocellus::onnx_writer
