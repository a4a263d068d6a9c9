#include "runtime/devices/lowering/quantized_weights.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "runtime/core/check.hpp"
#include "runtime/graph/rewrite.hpp"
#include "runtime/ops/convolution.hpp"
#include "runtime/ops/elements.hpp"
#include "runtime/ops/elementwise.hpp"
#include "runtime/ops/matrix.hpp"
#include "runtime/ops/movement.hpp"
#include "runtime/ops/quantization.hpp"
#include "runtime/ops/reshape.hpp"

namespace ocellus::lowering {
namespace {

Tensor combined(op::BinaryKind kind, const Tensor& a, const Tensor& b) {
  return Op(op::Binary{kind}).run(std::array{a.as(ElementType::f32), b.as(ElementType::f32)}).front();
}

/// Evaluates the few nodes between a file's constants and a layer's weights.
class WeightReader {
 public:
  /// Null if the port depends on the model's inputs.
  Tensor value(const Port& port, int depth = max_depth) {
    if (value_of(port)) return value_of(port);
    if (const auto found = values_.find(port); found != values_.end()) return found->second;
    const Node& node = *port.node();
    if (depth == 0 || node.inputs().empty() || node.is<op::ReadValue>() || !node.op().bodies().empty())
      return {};
    std::vector<Tensor> inputs;
    for (const Port& input : node.inputs()) {
      if (!inputs.emplace_back(value(input, depth - 1))) return {};
    }
    return values_[port] = with_context([&] { return describe(node); },
                                        [&] { return node.op().run(inputs); })[port.index()];
  }

  /// The distance between the levels of a port that has a value(), in a shape that broadcasts to it. It is
  /// null if the port is not dequantised from integers.
  Tensor steps(const Port& port, int depth = max_depth) {
    const Node& node = *port.node();
    if (is_integer(port.type())) return Tensor::scalar(1.0F);
    if (depth == 0 || node.inputs().empty()) return {};
    std::vector<Tensor> inputs;
    for (const Port& input : node.inputs()) {
      if (!inputs.emplace_back(value(input))) return {};
    }
    if (node.is<op::Dequantize>()) return inputs[1].as(ElementType::f32);
    if (const auto* quantize = node.as<op::FakeQuantize>()) {
      return combined(op::BinaryKind::divide, combined(op::BinaryKind::subtract, inputs[4], inputs[3]),
                      Tensor::scalar(static_cast<float>(quantize->levels - 1)));
    }
    Tensor before = steps(node.input(0), depth - 1);
    if (!before || node.is<op::Convert>()) return before;
    if (const auto* binary = node.as<op::Binary>()) {
      if (binary->kind == op::BinaryKind::multiply) return combined(binary->kind, before, inputs[1]);
      return binary->kind == op::BinaryKind::subtract ? before : Tensor();
    }
    if (!node.is<op::Reshape>() && !node.is<op::Squeeze>() && !node.is<op::Unsqueeze>() &&
        !node.is<op::Transpose>())
      return {};
    inputs[0] = op::broadcast_to(before, inputs[0].shape());
    return node.op().run(inputs).front();
  }

 private:
  static constexpr int max_depth = 12;

  std::map<Port, Tensor> values_;
};

/// `filters_last` is for the right operand of a matrix multiplication, which is then transposed.
std::optional<QuantizedWeights> read_quantized_weights(const Port& port, bool filters_last) {
  if (is_constant(port) || port.type() != ElementType::f32) return std::nullopt;
  WeightReader reader;
  Tensor values = reader.value(port);
  if (!values || values.size() == 0 || values.shape().size() < 2) return std::nullopt;
  Tensor steps = reader.steps(port);
  if (!steps) return std::nullopt;
  Shape shape = steps.shape();
  shape.insert(shape.begin(), values.shape().size() - shape.size(), 1);
  steps = steps.reshaped(shape);
  if (filters_last) {
    for (Tensor* matrix : {&values, &steps}) *matrix = Op(op::Transpose{{1, 0}}).run({matrix, 1}).front();
  }
  // The first step of each filter stands for the rest. If they differ, the weights will not fit.
  const std::int64_t pitch = steps.shape()[0] > 1 ? std::ssize(steps) / steps.shape()[0] : 0;
  std::vector<float> scales;
  for (std::int64_t filter = 0; filter < values.shape()[0]; ++filter)
    scales.push_back(steps.data<float>()[filter * pitch]);
  return QuantizedWeights::of(values, std::move(scales));
}

/// Whether the node quantises values that depend on the model's inputs, with scales that do not.
bool is_static_quantizer(const NodePtr& node) {
  if (!node->is<op::FakeQuantize>() && !node->is<op::Dequantize>()) return false;
  const Port* source = &node->input(0);
  for (int i = 0; i < 6 && !source->node()->inputs().empty(); ++i) source = &source->node()->input(0);
  return !is_constant(*source) && WeightReader().value(node->input(1));
}

Ports keep_weights(const NodePtr& node) {
  const auto* matmul = node->as<op::MatMul>();
  if (matmul == nullptr && !node->is<op::Convolution>()) return {};
  const PartialShape& shape = node->input(1).info().shape;
  if (matmul != nullptr && (matmul->transpose_a || !shape.has_rank() || shape.rank() != 2)) return {};
  // Dynamic quantisation has a lowering of its own.
  const NodePtr& source = node->input(0).node();
  if (source->is<op::Dequantize>() && !WeightReader().value(source->input(1))) return {};
  std::optional<QuantizedWeights> weights =
      read_quantized_weights(node->input(1), matmul != nullptr && !matmul->transpose_b);
  if (!weights) return {};
  Ports inputs = node->inputs();
  inputs[1] = make_node(std::move(*weights));
  return {make_node(matmul != nullptr ? Op(op::MatMul{.transpose_b = true}) : node->op(), inputs)};
}

}  // namespace

std::optional<QuantizedWeights> QuantizedWeights::of(const Tensor& values, std::vector<float> scales) {
  // Weights that were dequantised in f16 are this far from their levels.
  constexpr float tolerance = 0.125F;
  // Adding this rounds to an integer, in a way that compilers vectorise.
  constexpr float addend = 0x1.8p23F;
  Tensor levels(ElementType::i16, values.shape());
  const std::size_t depth = values.size() / scales.size();
  const float* from = values.data<float>();
  std::int16_t* to = levels.data<std::int16_t>();
  for (const float scale : scales) {
    const auto is_zero = [](float value) { return value == 0; };
    if (!std::isnormal(scale) && (!std::isfinite(scale) || !std::all_of(from, from + depth, is_zero)))
      return std::nullopt;
    const float inverse = std::isnormal(scale) ? 1 / scale : 0;
    for (std::size_t i = 0; i < depth; ++i) {
      const float exact = from[i] * inverse;
      const float level = exact + addend - addend;
      if (!(std::abs(level) <= UINT8_MAX && std::abs(exact - level) <= tolerance)) return std::nullopt;
      to[i] = static_cast<std::int16_t>(level);
    }
    from += depth;
    to += depth;
  }
  return QuantizedWeights{levels, std::move(scales), values};
}

std::vector<TensorInfo> QuantizedWeights::infer(Infos /*inputs*/) const { return {TensorInfo::of(values)}; }

void QuantizedWeights::evaluate(Tensors /*inputs*/, Tensors outputs) const { outputs[0].copy_from(values); }

Port rearranged_weights(const Port& weights, const Tensor& values) {
  const auto* before = weights.node()->as<QuantizedWeights>();
  const auto after = before != nullptr ? QuantizedWeights::of(values, before->scales) : std::nullopt;
  return after ? make_node(*after) : constant(values);
}

void keep_quantized_weights(const Model& model) {
  if (std::ranges::any_of(model.ordered_nodes(), is_static_quantizer)) rewrite(model, keep_weights);
}

bool has_quantized_weights(const Model& model) {
  return std::ranges::any_of(model.ordered_nodes(), &Node::is<QuantizedWeights>);
}

void fold_quantized_weights(const Model& model) {
  rewrite(model, [](const NodePtr& node) {
    return node->is<QuantizedWeights>() ? Ports{constant(value_of(node))} : Ports{};
  });
}

}  // namespace ocellus::lowering
