// Writers of elementwise ops, and of ops that move, index or select elements.
#include <algorithm>
#include <array>
#include <cmath>

#include "runtime/core/check.hpp"
#include "runtime/formats/ir/op_writers.hpp"
#include "runtime/formats/ir/vocabulary.hpp"
#include "runtime/ops/composite.hpp"
#include "runtime/ops/indexing.hpp"
#include "runtime/ops/movement.hpp"
#include "runtime/ops/quantization.hpp"
#include "runtime/ops/reshape.hpp"
#include "runtime/ops/selection.hpp"

namespace ocellus::ir {
namespace {

using enum ElementType;

Port to_scalar(const Port& x) { return x.shape() == PartialShape{} ? x : reshape(x, {}); }
Port number(std::int64_t value) { return constant(Tensor::scalar(value)); }
Port number_like(const Port& x, double value) { return constant(Tensor::scalar(value).as(x.type())); }

Ports with_input(const Node& node, Port extra) {
  Ports inputs = node.inputs();
  inputs.push_back(std::move(extra));
  return inputs;
}

Ports write_unary(const Node& node, const op::Unary& op) {
  const Port& x = node.input(0);
  const auto finite = [](float bound) {
    return std::clamp(bound, std::numeric_limits<float>::lowest(), std::numeric_limits<float>::max());
  };
  switch (op.kind) {
    using enum op::UnaryKind;
    case leaky_relu: return as_layer(node, {"PReLU"}, {x, number_like(x, op.alpha)});
    case clamp:
      return as_layer(
          node, {"Clamp", 1, Attributes().set("min", finite(op.alpha)).set("max", finite(op.beta))}, {x});
    case hard_sigmoid:
      return as_layer(node, {"HardSigmoid"}, {x, number_like(x, op.alpha), number_like(x, op.beta)});
    case round: return as_layer(node, {"Round", 5, Attributes().set("mode", "half_to_even")}, {x});
    case gelu: return as_layer(node, {"Gelu", 7, Attributes().set("approximation_mode", "ERF")}, {x});
    case gelu_tanh: return as_layer(node, {"Gelu", 7, Attributes().set("approximation_mode", "TANH")}, {x});
    default: return {};
  }
}

Ports write_binary(const Node& node, const op::Binary& op) {
  if (op.kind == op::BinaryKind::divide) {
    return as_layer(node, {"Divide", 1, Attributes().set("m_pythondiv", false)}, node.inputs());
  }
  if (op.kind != op::BinaryKind::prelu) return {};
  // IR would apply one-dimensional slopes per channel, whereas our op broadcasts them along the last axis.
  const Port& slope = node.input(1);
  const bool ambiguous = rank_of(slope) == 1 && node.input(0).shape() != slope.shape();
  return as_layer(node, {"PReLU"}, {node.input(0), ambiguous ? unsqueeze(slope, {0}) : slope});
}

Port quantize(const Node& node) {
  const Port& x = node.input(0);
  const Port& zero = node.input(2);
  const auto limit = [&](double infinity) { return Tensor::scalar(infinity).as(zero.type()).item<float>(); };
  const Port steps = unary(op::UnaryKind::round, convert(x, f32) / convert(node.input(1), f32));
  return convert(clamp(steps + convert(zero, f32), limit(-HUGE_VAL), limit(HUGE_VAL)), zero.type());
}

Port dequantize(const Node& node) {
  const Port& scale = node.input(1);
  return (convert(node.input(0), scale.type()) - convert(node.input(2), scale.type())) * scale;
}

Ports write_split(const Node& node, const op::Split& op) {
  const Port& x = node.input(0);
  if (node.inputs().size() > 1) return as_layer(node, {"VariadicSplit"}, {x, number(op.axis), node.input(1)});
  const Port part = (sizes_at(x, {op.axis}) + (op.parts - 1)) / op.parts;
  const Tensor& known = part.info().value;
  if (known &&
      x.shape()[normalize_axis(op.axis, x.shape().rank())] == known.item<std::int64_t>() * op.parts) {
    return as_layer(node, {"Split", 1, Attributes().set("num_splits", op.parts)}, {x, number(op.axis)});
  }
  Ports sizes(static_cast<std::size_t>(op.parts) - 1, part);
  sizes.push_back(integers({-1}));
  return as_layer(node, {"VariadicSplit"}, {x, number(op.axis), concat(sizes, 0)});
}

Ports write_pad(const Node& node, const op::Pad& op) {
  if (op.mode == op::Pad::Mode::wrap) unsupported("that wraps round");
  Ports inputs = node.inputs();
  if (inputs.size() > 3) inputs[3] = to_scalar(convert(inputs[3], inputs[0].type()));
  return as_layer(node, {"Pad", 12, Attributes().set("pad_mode", name_for(pad_names, op.mode))}, inputs);
}

Ports write_range(const Node& node) {
  const Attributes data = Attributes().set("output_type", node.output_info().type);
  return as_layer(node, {"Range", 4, data},
                  {to_scalar(node.input(0)), to_scalar(node.input(1)), to_scalar(node.input(2))});
}

Ports write_top_k(const Node& node, const op::TopK& op) {
  const Attributes data = Attributes()
                              .set("axis", op.axis)
                              .set("mode", op.largest ? "max" : "min")
                              .set("sort", "value")
                              .set("index_element_type", i64)
                              .set("stable", true);
  return as_layer(node, {"TopK", 11, data}, {node.input(0), to_scalar(node.input(1))});
}

Ports write_non_max_suppression(const Node& node, const op::NonMaxSuppression& op) {
  Ports inputs = node.inputs();
  inputs.resize(5, constant(Tensor::scalar(std::numeric_limits<float>::lowest())));
  for (Port& limit : std::span(inputs).subspan(2)) limit = to_scalar(limit);
  const Attributes data = Attributes()
                              .set("box_encoding", op.center_boxes ? "center" : "corner")
                              .set("sort_result_descending", false)
                              .set("output_type", i64);
  return as_layer(node, {"NonMaxSuppression", 9, data, {{f32, {-1, 3}}, {i64, {1}}}}, inputs);
}

Ports write_indexing(const Node& node) {
  if (const auto* op = node.as<op::Gather>()) {
    return as_layer(node, {"Gather", 8, Attributes().set("batch_dims", op->batch_dims)},
                    with_input(node, number(op->axis)));
  }
  if (const auto* op = node.as<op::ScatterElements>()) {
    const Attributes data =
        Attributes().set("reduction", name_for(scatter_names, op->mode)).set("use_init_val", true);
    return as_layer(node, {"ScatterElementsUpdate", 12, data}, with_input(node, number(op->axis)));
  }
  if (const auto* op = node.as<op::ScatterND>()) {
    return as_layer(node,
                    {"ScatterNDUpdate", 15, Attributes().set("reduction", name_for(scatter_names, op->mode))},
                    node.inputs());
  }
  if (const auto* op = node.as<op::Unique>()) {
    const Attributes data =
        Attributes().set("sorted", op->sorted).set("index_element_type", i64).set("count_element_type", i64);
    return as_layer(node, {"Unique", 10, data}, with_input(node, number(op->axis)));
  }
  if (const auto* op = node.as<op::TopK>()) return write_top_k(node, *op);
  if (const auto* op = node.as<op::NonMaxSuppression>()) return write_non_max_suppression(node, *op);
  if (node.is<op::ShapeOf>())
    return as_layer(node, {"ShapeOf", 3, Attributes().set("output_type", i64)}, node.inputs());
  if (node.is<op::NonZero>())
    return as_layer(node, {"NonZero", 3, Attributes().set("output_type", i64)}, node.inputs());
  return node.is<op::Range>() ? write_range(node) : Ports{};
}

}  // namespace

void LayerOp::evaluate(Tensors /*inputs*/, Tensors /*outputs*/) {
  fail("an IR layer is only for writing, and cannot run");
}

Ports as_layer(const Node& node, LayerOp layer, Ports inputs) {
  for (std::size_t i = node.output_count(); i > 0; --i)
    layer.outputs.insert(layer.outputs.begin(), node.output_info(i - 1));
  Ports outputs = make_node(std::move(layer), std::move(inputs))->outputs();
  outputs.resize(node.output_count());
  return outputs;
}

Ports join_quantize_pair(const Node& node) {
  if (!node.is<op::Dequantize>() || !node.input(0).node()->is<op::Quantize>()) return {};
  const Node& source = *node.input(0).node();
  const ElementType bytes = source.output_info().type;
  if (size_of(bytes) != 1 || source.input(0).type() != f32) return {};
  Ports inputs{source.input(0)};
  for (const Node* step : {&source, &node}) {
    const Tensor& scale = step->input(1).info().value;
    const Tensor& zero = step->input(2).info().value;
    if (!scale || !zero || scale.type() != f32 ||
        !std::ranges::all_of(scale.values<float>(), [](float size) { return size > 0; }))
      return {};
    for (const double infinity : {-HUGE_VAL, HUGE_VAL}) {
      const Shape shape = broadcast(scale.shape(), zero.shape()).to_shape();
      Tensor limit(f64, shape);
      std::ranges::fill(limit.values<double>(), infinity);
      inputs.emplace_back(
          constant(Op(op::Dequantize{}).run(std::array{limit.as(bytes), scale, zero}).front()));
    }
  }
  return {make_node(op::FakeQuantize{}, inputs)};
}

Ports write_tensor_op(const Node& node) {
  if (const auto* op = node.as<op::Unary>()) return write_unary(node, *op);
  if (const auto* op = node.as<op::Binary>()) return write_binary(node, *op);
  if (const auto* op = node.as<op::Split>()) return write_split(node, *op);
  if (const auto* op = node.as<op::Pad>()) return write_pad(node, *op);
  if (const auto* op = node.as<op::Transpose>())
    return as_layer(node, {"Transpose"}, with_input(node, integers(op->order)));
  if (node.is<op::Convert>()) return as_layer(node, {"Convert", 1, Attributes::of(node.op())}, node.inputs());
  if (node.is<op::CumSum>())
    return as_layer(node, {"CumSum", 3, Attributes::of(node.op())},
                    {node.input(0), to_scalar(node.input(1))});
  if (node.is<op::Broadcast>())
    return as_layer(node, {"Broadcast", 3, Attributes().set("mode", "bidirectional")}, node.inputs());
  if (node.is<op::Quantize>()) return {quantize(node)};
  if (node.is<op::Dequantize>()) return {dequantize(node)};
  return write_indexing(node);
}

}  // namespace ocellus::ir
