#include "runtime/passes/held_weights.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <unordered_set>

#include "runtime/graph/rewrite.hpp"
#include "runtime/ops/convolution.hpp"
#include "runtime/ops/elementwise.hpp"
#include "runtime/ops/matrix.hpp"
#include "runtime/ops/movement.hpp"
#include "runtime/ops/quantization.hpp"
#include "runtime/ops/reshape.hpp"

namespace ocellus {
namespace {

/// A Dequantize or a FakeQuantize with its inputs.
struct HeldWeights {
  Op op;
  std::vector<Tensor> operands;

  static std::string_view name() { return "HeldWeights"; }
  void fields(Fields& field) {
    for (Tensor& operand : operands) field("operand", operand);
  }
  std::vector<TensorInfo> infer(Infos /*inputs*/) const { return {{ElementType::f32, operands[0].shape()}}; }
  void evaluate(Tensors /*inputs*/, Tensors outputs) const { op.evaluate(operands, outputs); }
};

Tensor computed(const Port& port) {
  return value_of(port) ? value_of(port) : evaluate(Model({port}, {}), {})[0];
}

bool is_binary(const Port& port, op::BinaryKind kind) {
  const auto* op = port.node()->as<op::Binary>();
  return op != nullptr && op->kind == kind;
}

/// IR spells a Dequantize as (Convert(bytes) - zero) * scale, and leaves out a zero of 0.
std::optional<HeldWeights> spelt_out_weights(const Node& product) {
  Port levels = product.input(0);
  Tensor zero(ElementType::f32, {});
  if (is_binary(levels, op::BinaryKind::subtract)) {
    zero = computed(levels.node()->input(1));
    levels = Port(levels.node()->input(0));
  }
  while (levels.node()->is<op::Convert>() && is_float(levels.type())) levels = Port(levels.node()->input(0));
  const ElementType type = levels.type();
  if (!is_integer(type) || size_of(type) != 1 || levels.shape() != product.output_info().shape)
    return std::nullopt;
  // Open Model Zoo's zero points are floats that miss their integers by a rounding error.
  const Tensor whole = Op(op::Unary{op::UnaryKind::round}).run(std::array{zero})[0].as(type);
  if (!std::ranges::equal(whole.to_vector<float>(), zero.to_vector<float>(),
                          [](float a, float b) { return std::abs(a - b) < 1e-4F; }))
    return std::nullopt;
  return HeldWeights{op::Dequantize{}, {computed(levels), computed(product.input(1)), whole}};
}

/// Reduces a tensor that varies along one axis to that axis. Returns a null tensor for any other.
Tensor along_one_axis(const Tensor& full) {
  const std::vector<float> values = full.to_vector<float>();
  const Shape strides = strides_of(full.shape());
  for (std::size_t axis = 0; axis < strides.size(); ++axis) {
    const auto stride = static_cast<std::size_t>(strides[axis]);
    std::vector<float> list(static_cast<std::size_t>(full.shape()[axis]));
    for (std::size_t i = 0; i < list.size(); ++i) list[i] = values[i * stride];
    std::size_t same = 0;
    while (same < values.size() && values[same] == list[same / stride % list.size()]) ++same;
    if (same < values.size()) continue;
    Shape shape(strides.size(), 1);
    shape[axis] = full.shape()[axis];
    return Tensor::of(shape, list).as(full.type());
  }
  return {};
}

/// Applies a Reshape or a Transpose to the levels and to their scales.
std::optional<HeldWeights> moved_weights(HeldWeights weights, const Node& move) {
  const Shape before = weights.operands[0].shape();
  const auto moved = [&](const Tensor& tensor) {
    return move.is<op::Transpose>() ? move.op().run(std::array{tensor})[0]
                                    : tensor.reshaped(move.output_info().shape.to_shape());
  };
  weights.operands[0] = moved(weights.operands[0]);
  for (Tensor& operand : std::span(weights.operands).subspan(1)) {
    const std::array inputs{operand, Tensor::of({std::ssize(before)}, before)};
    operand = operand.size() == 1 ? operand.reshaped({})
                                  : along_one_axis(moved(Op(op::Broadcast{}).run(inputs)[0]));
    if (!operand) return std::nullopt;
  }
  return weights;
}

/// `weights` depends only on constants. `depth` is how many Reshapes and Transposes to look through.
std::optional<HeldWeights> quantized_form(const Port& weights, int depth) {
  const Node& node = *weights.node();
  if (weights.type() != ElementType::f32 || !weights.shape().is_static() ||
      element_count(weights.shape().to_shape()) == 0)
    return std::nullopt;
  if (node.is<op::Dequantize>() || node.is<op::FakeQuantize>()) {
    HeldWeights held{node.op()};
    for (const Port& input : node.inputs()) held.operands.push_back(computed(input));
    return held;
  }
  if (is_binary(weights, op::BinaryKind::multiply)) return spelt_out_weights(node);
  if (depth == 0 || !(node.is<op::Reshape>() || node.is<op::Transpose>())) return std::nullopt;
  const std::optional<HeldWeights> source = quantized_form(node.input(0), depth - 1);
  return source ? moved_weights(*source, node) : source;
}

}  // namespace

void hold_quantized_weights(const Model& model) {
  std::unordered_set<NodePtr> fixed;
  const auto is_fixed = [&](const Port& port) { return fixed.contains(port.node()); };
  for (const NodePtr& node : model.ordered_nodes()) {
    if (node->is<op::Constant>() ||
        (!node->inputs().empty() && !node->is<op::ReadValue>() && node->op().bodies().empty() &&
         std::ranges::all_of(node->inputs(), is_fixed))) {
      fixed.insert(node);
    } else if (node->is<op::Convolution>() || node->is<op::TransposedConvolution>() ||
               node->is<op::MatMul>()) {
      for (std::size_t i = 0; i < node->inputs().size(); ++i) {
        if (!is_fixed(node->input(i))) continue;
        if (const auto held = quantized_form(node->input(i), 3)) node->set_input(i, make_node(*held));
      }
    }
  }
}

void release_quantized_weights(const Model& model) {
  rewrite(model, [](const NodePtr& node) -> Ports {
    const auto* held = node->as<HeldWeights>();
    if (held == nullptr) return {};
    Ports inputs;
    for (const Tensor& operand : held->operands) inputs.emplace_back(constant(operand));
    return {make_node(held->op, inputs)};
  });
}

}  // namespace ocellus
