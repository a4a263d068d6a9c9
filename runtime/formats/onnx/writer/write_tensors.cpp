// Writers of ops that move, index, select or reduce elements.
#include <algorithm>
#include <array>

#include "runtime/core/check.hpp"
#include "runtime/formats/onnx/writer/onnx_op.hpp"
#include "runtime/graph/rewrite.hpp"
#include "runtime/ops/builder.hpp"
#include "runtime/ops/composite.hpp"
#include "runtime/ops/indexing.hpp"
#include "runtime/ops/movement.hpp"
#include "runtime/ops/reduction.hpp"
#include "runtime/ops/reshape.hpp"
#include "runtime/ops/rules.hpp"
#include "runtime/ops/selection.hpp"

namespace ocellus::onnx_writer {
namespace {

Port as_indices(const Port& x) { return convert(x, ElementType::i64); }

/// Writes an op whose second input is a list of integers.
Ports with_list(const Node& node, OnnxOp op) {
  return as_onnx(node, std::move(op), {node.input(0), as_list(node.input(1))});
}

Ports write_reshape(const Node& node, const op::Reshape& op) {
  // TensorRT 8 refuses allowzero, so it is set only where it can matter.
  const bool has_zero = !value_of(node.input(1)) || std::ranges::count(known_integers(node.input(1)), 0) > 0;
  return with_list(node, {"Reshape", {{"allowzero", std::int64_t{has_zero && !op.special_zero}}}});
}

Ports write_squeeze(const Node& node) {
  if (node.inputs().size() == 1) return as_onnx(node, {"Squeeze"}, node.inputs());
  return known_integers(node.input(1)).empty() ? Ports{node.input(0)} : with_list(node, {"Squeeze"});
}

Ports write_split(const Node& node, const op::Split& op) {
  const std::size_t axis = normalize_axis(op.axis, static_cast<std::size_t>(rank_of(node.input(0))));
  Shape sizes;
  for (std::size_t i = 0; i < node.output_count(); ++i) {
    const PartialShape& part = node.output_info(i).shape;
    if (!part.has_rank() || !part[axis].is_static()) unsupported("the parts have dynamic sizes");
    sizes.push_back(part[axis].size());
  }
  return as_onnx(node, {"Split", {{"axis", op.axis}}}, {node.input(0), integers(sizes)});
}

Ports write_slice(const Node& node) {
  const Port starts = as_list(node.input(1));
  if (!starts.shape().is_static()) unsupported("the number of axes is dynamic");
  const Port axes = node.inputs().size() > 4
                        ? as_list(node.input(4))
                        : integers(op::all_axes(static_cast<std::size_t>(starts.shape()[0].size())));
  return as_onnx(node, {"Slice"},
                 {node.input(0), starts, as_list(node.input(2)), axes, as_list(node.input(3))});
}

Ports write_pad(const Node& node, const op::Pad& op) {
  const Port& x = node.input(0);
  Ports inputs{x, concat({as_list(node.input(1)), as_list(node.input(2))}, 0)};
  if (op.mode == PadMode::constant) {
    if (node.inputs().size() > 3) inputs.push_back(as_scalar(convert(node.input(3), x.type())));
    return as_onnx(node, {"Pad"}, inputs);
  }
  if (op.mode != PadMode::edge && op.mode != PadMode::reflect) return {};
  for (std::size_t i = 0; const std::int64_t amount : known_integers(inputs[1])) {
    const Dimension size = x.shape()[i++ % static_cast<std::size_t>(rank_of(x))];
    if (amount < 0 ||
        (op.mode == PadMode::reflect && amount > 0 && !(size.is_static() && amount < size.size())))
      unsupported("it crops, or may reflect more than once");
  }
  return as_onnx(node, {"Pad", {{"mode", op.mode == PadMode::edge ? "edge" : "reflect"}}}, inputs);
}

Ports write_movement(const Node& node) {
  if (const auto* op = node.as<op::Reshape>()) return write_reshape(node, *op);
  if (const auto* op = node.as<op::Split>()) return write_split(node, *op);
  if (const auto* op = node.as<op::Pad>()) return write_pad(node, *op);
  if (const auto* op = node.as<op::Concat>())
    return as_onnx(node, {"Concat", {{"axis", op->axis}}}, node.inputs());
  if (const auto* op = node.as<op::Transpose>()) {
    return as_onnx(node, op->order.empty() ? OnnxOp{"Transpose"} : OnnxOp{"Transpose", {{"perm", op->order}}},
                   node.inputs());
  }
  if (node.is<op::ShapeOf>()) return as_onnx(node, {"Shape"}, node.inputs());
  if (node.is<op::Squeeze>()) return write_squeeze(node);
  if (node.is<op::Unsqueeze>()) return with_list(node, {"Unsqueeze"});
  if (node.is<op::Broadcast>()) return with_list(node, {"Expand"});
  if (node.is<op::Tile>()) return with_list(node, {"Tile"});
  return node.is<op::Slice>() ? write_slice(node) : Ports{};
}

Ports write_gather(const Node& node, const op::Gather& op) {
  if (op.batch_dims != 0) return {};
  if (op.zero_outside) {
    const Port& x = node.input(0);
    const Dimension size = x.shape()[normalize_axis(op.axis, static_cast<std::size_t>(rank_of(x)))];
    for (const std::int64_t index : known_integers(node.input(1))) {
      if (!size.is_static() || index < -size.size() || index >= size.size())
        unsupported("an index may be out of range");
    }
  }
  return as_onnx(node, {"Gather", {{"axis", op.axis}}}, {node.input(0), as_indices(node.input(1))});
}

Ports write_scatter(const Node& node, OnnxOp op, op::ScatterMode mode) {
  if (mode == op::ScatterMode::minimum || mode == op::ScatterMode::maximum) return {};
  if (mode != op::ScatterMode::replace)
    op.attributes["reduction"] = mode == op::ScatterMode::sum ? "add" : "mul";
  return as_onnx(node, std::move(op), {node.input(0), as_indices(node.input(1)), node.input(2)});
}

Ports write_suppression(const Node& node, const op::NonMaxSuppression& op) {
  Ports inputs = node.inputs();
  inputs[2] = as_list(inputs[2]);
  for (Port& threshold : std::span(inputs).subspan(3))
    threshold = reshape(convert(threshold, ElementType::f32), {1});
  return as_onnx(node, {"NonMaxSuppression", {{"center_point_box", std::int64_t{op.center_boxes}}}}, inputs);
}

Ports write_indexing(const Node& node) {
  const auto indexed = [&](OnnxOp op) {
    return as_onnx(node, std::move(op), {node.input(0), as_indices(node.input(1))});
  };
  if (const auto* op = node.as<op::Gather>()) return write_gather(node, *op);
  if (const auto* op = node.as<op::GatherElements>())
    return indexed({"GatherElements", {{"axis", op->axis}}});
  if (const auto* op = node.as<op::GatherND>())
    return indexed({"GatherND", {{"batch_dims", op->batch_dims}}});
  if (const auto* op = node.as<op::ScatterElements>())
    return write_scatter(node, {"ScatterElements", {{"axis", op->axis}}}, op->mode);
  if (const auto* op = node.as<op::ScatterND>()) return write_scatter(node, {"ScatterND"}, op->mode);
  if (const auto* op = node.as<op::TopK>())
    return with_list(node, {"TopK", {{"axis", op->axis}, {"largest", std::int64_t{op->largest}}}});
  if (const auto* op = node.as<op::NonMaxSuppression>()) return write_suppression(node, *op);
  if (node.is<op::NonZero>() && rank_of(node.input(0)) > 0) return as_onnx(node, {"NonZero"}, node.inputs());
  if (!node.is<op::Range>()) return {};
  return as_onnx(node, {"Range"},
                 {as_scalar(node.input(0)), as_scalar(node.input(1)), as_scalar(node.input(2))});
}

Ports write_reduce(const Node& node, const op::Reduce& op) {
  const Shape axes = known_integers(node.input(1));
  if (axes.empty()) return {node.input(0)};
  constexpr auto names =
      std::to_array<std::string_view>({"ReduceSum", "ReduceMean", "ReduceProd", "ReduceMin", "ReduceMax"});
  OnnxOp reduction{names.at(static_cast<std::size_t>(op.kind)), {{"keepdims", std::int64_t{op.keep_dims}}}};
  if (op.kind == op::ReduceKind::sum) return with_list(node, reduction);
  reduction.attributes["axes"] = axes;
  return as_onnx(node, reduction, {node.input(0)});
}

Ports write_reduction(const Node& node) {
  if (const auto* op = node.as<op::Reduce>()) return write_reduce(node, *op);
  if (const auto* op = node.as<op::Softmax>())
    return as_onnx(node, {op->name(), {{"axis", op->axis}}}, node.inputs());
  const auto* op = node.as<op::CumSum>();
  if (op == nullptr) return {};
  return as_onnx(
      node, {"CumSum", {{"exclusive", std::int64_t{op->exclusive}}, {"reverse", std::int64_t{op->reverse}}}},
      {node.input(0), as_scalar(as_indices(node.input(1)))});
}

}  // namespace

Ports write_tensor_op(const Node& node) {
  for (const auto write_family : {write_movement, write_indexing, write_reduction}) {
    if (Ports outputs = write_family(node); !outputs.empty()) return outputs;
  }
  return {};
}

}  // namespace ocellus::onnx_writer
