// Writers of convolution, pooling, resizing, sampling and recurrent ops.
#include <algorithm>
#include <span>

#include "runtime/core/check.hpp"
#include "runtime/formats/onnx/writer/onnx_op.hpp"
#include "runtime/graph/rewrite.hpp"
#include "runtime/ops/builder.hpp"
#include "runtime/ops/composite.hpp"
#include "runtime/ops/convolution.hpp"
#include "runtime/ops/matrix.hpp"
#include "runtime/ops/pooling.hpp"
#include "runtime/ops/recurrent.hpp"
#include "runtime/ops/resize.hpp"
#include "runtime/ops/rules.hpp"
#include "runtime/ops/sampling.hpp"

namespace ocellus::onnx_writer {
namespace {

using op::Resize;

/// ONNX's name for an enum value. An empty name is a value that it does not have.
template <class Enum>
std::string_view name_for(Enum value, std::initializer_list<std::string_view> names) {
  const std::span all(names);
  const auto index = static_cast<std::size_t>(value);
  if (index >= all.size() || all[index].empty()) unsupported("ONNX does not have this mode");
  return all[index];
}

Shape spatial_size(const TensorInfo& x) {
  const PartialShape size = x.shape.has_rank() ? op::dimensions_of(x.shape, 2) : x.shape;
  if (!size.is_static()) unsupported("this form needs a static size");
  return size.to_shape();
}

/// `window` has to be filled, with explicit padding.
OnnxOp windowed(std::string_view type, const op::Window& window) {
  Shape pads = window.pads_begin;
  pads.insert(pads.end(), window.pads_end.begin(), window.pads_end.end());
  if (pads.empty() || pads.size() > 6 || std::ranges::min(pads) < 0)
    unsupported("expected 1 to 3 axes, and no negative padding");
  return {type, {{"strides", window.strides}, {"dilations", window.dilations}, {"pads", pads}}};
}

op::Window explicit_window(const op::Window& window, const Port& x, const Shape& kernel) {
  if (window.auto_pad == op::AutoPad::none) return window.filled(kernel.size());
  return window.resolved(spatial_size(x.info()), kernel);
}

Ports write_convolution(const Node& node, const op::Convolution& op) {
  const Shape kernel = spatial_size(node.input(1).info());
  OnnxOp layer = windowed("Conv", explicit_window(op.window, node.input(0), kernel));
  layer.attributes.insert({{"group", op.groups}, {"kernel_shape", kernel}});
  return as_onnx(node, layer, node.inputs());
}

Ports write_transposed_convolution(const Node& node, const op::TransposedConvolution& op) {
  const Shape kernel = spatial_size(node.input(1).info());
  op::Window window = op.window.filled(kernel.size());
  if (window.auto_pad != op::AutoPad::none || !op.output_size.empty())
    window = op.resolved_window(spatial_size(node.input(0).info()), kernel);
  Shape output_padding = op.output_padding;
  output_padding.resize(kernel.size());
  for (std::size_t axis = 0; axis < kernel.size(); ++axis) {
    const std::int64_t cropped = window.pads_end[axis] - output_padding[axis];
    window.pads_end[axis] = std::max<std::int64_t>(cropped, 0);
    output_padding[axis] = std::max<std::int64_t>(-cropped, 0);
    if (output_padding[axis] >= window.strides[axis]) unsupported("the output's padding exceeds the stride");
  }
  OnnxOp layer = windowed("ConvTranspose", window);
  layer.attributes.insert(
      {{"group", op.groups}, {"kernel_shape", kernel}, {"output_padding", output_padding}});
  return as_onnx(node, layer, node.inputs());
}

bool has_padding(const op::Window& window) {
  return std::ranges::any_of(window.pads_begin, std::identity()) ||
         std::ranges::any_of(window.pads_end, std::identity());
}

/// Releases of ONNX Runtime disagree about ceil_mode, so the last window gets explicit padding instead.
OnnxOp pooling(std::string_view type, const Node& node, op::Window window) {
  const Shape& kernel = window.kernel;
  for (std::size_t axis = 0; axis < kernel.size(); ++axis) {
    if (window.ceil) {
      const std::int64_t reach = (spatial_size(node.output_info())[axis] - 1) * window.strides[axis] +
                                 window.extent(axis, kernel[axis]);
      window.pads_end[axis] = std::max<std::int64_t>(
          reach - spatial_size(node.input(0).info())[axis] - window.pads_begin[axis], 0);
    }
    if (std::max(window.pads_begin[axis], window.pads_end[axis]) >= kernel[axis])
      unsupported("the padding is as large as the kernel");
  }
  OnnxOp layer = windowed(type, window);
  layer.attributes["kernel_shape"] = kernel;
  return layer;
}

Ports write_average_pool(const Node& node, const op::AvgPool& op) {
  const op::Window window = explicit_window(op.window, node.input(0), op.window.kernel);
  const bool counts_padding = op.count_padding && has_padding(window);
  if ((counts_padding && window.ceil) ||
      std::ranges::any_of(window.dilations, [](auto step) { return step > 1; }))
    return {};
  OnnxOp layer = pooling("AveragePool", node, window);
  layer.attributes.erase("dilations");
  layer.attributes["count_include_pad"] = std::int64_t{counts_padding};
  return as_onnx(node, layer, node.inputs());
}

Ports write_mat_mul(const Node& node, const op::MatMul& op) {
  const auto operand = [&](std::size_t index, bool transposed) {
    const Port& x = node.input(index);
    if (!transposed || rank_of(x) < 2) return x;
    Shape order = op::all_axes(x.shape().rank());
    std::swap(order[order.size() - 2], order.back());
    return transpose(x, order);
  };
  return as_onnx(node, {"MatMul"}, {operand(0, op.transpose_a), operand(1, op.transpose_b)});
}

/// The scales or the sizes of every axis, since opset 17 has no list of axes.
Port resize_target(const Node& node, const std::vector<std::size_t>& axes) {
  const Port& x = node.input(0);
  const bool by_scales = is_float(node.input(1).type());
  Port given = by_scales ? convert(node.input(1), ElementType::f32) : as_list(node.input(1));
  if (axes.size() == x.shape().rank() && std::ranges::is_sorted(axes)) return given;
  Ports entries;
  for (std::int64_t axis = 0; axis < rank_of(x); ++axis) {
    const std::int64_t at = std::ranges::find(axes, static_cast<std::size_t>(axis)) - axes.begin();
    entries.push_back(at < std::ssize(axes) ? slice(given, 0, at, at + 1)
                      : by_scales           ? Port(constant(Tensor::of<float>({1}, {1})))
                                            : sizes_at(x, {axis}));
  }
  return concat(entries, 0);
}

Ports write_resize(const Node& node, const Resize& op) {
  const PartialShape from = node.input(0).shape();
  const PartialShape to = node.output_info().shape;
  const auto rank = static_cast<std::size_t>(rank_of(node.input(0)));
  const std::vector<std::size_t> axes =
      op::normalize_axes(op.axes.empty() ? op::all_axes(rank) : op.axes, rank);
  const Port target = resize_target(node, axes);
  const bool by_scales = is_float(target.type());
  const auto is_kept = [&](std::size_t axis) {
    if (std::ranges::count(axes, axis) == 0) return true;
    if (by_scales) return value_of(target) && value_of(target).to_vector<float>()[axis] == 1;
    return from[axis].is_static() && from[axis] == to[axis];
  };
  const bool nearest = op.mode == ResizeMode::nearest;
  // ONNX Runtime interpolates only the height and the width of images.
  const bool is_image =
      rank == 4 && is_kept(0) && (is_kept(1) || (op.mode == ResizeMode::linear && is_kept(3)));
  if ((!nearest && (op.antialias || !is_image)) || (!by_scales && op.aspect != Resize::Aspect::stretch))
    return {};
  Resize::Rounding rounding = nearest ? op.rounding : Resize::Rounding::floor;
  const auto grows = [&](std::size_t axis) {
    return is_kept(axis) ||
           (from[axis].is_static() && to[axis].is_static() && to[axis].size() >= from[axis].size());
  };
  if (rounding == Resize::Rounding::simple && std::ranges::all_of(axes, grows))
    rounding = Resize::Rounding::floor;
  const OnnxOp layer{
      "Resize",
      {{"mode", name_for(op.mode, {"nearest", "linear", "cubic"})},
       {"coordinate_transformation_mode", name_for(op.coordinates, {"half_pixel", "", "pytorch_half_pixel",
                                                                    "", "asymmetric", "align_corners"})},
       {"nearest_mode", name_for(rounding, {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"})},
       {"cubic_coeff_a", op.cubic_coefficient},
       {"exclude_outside", std::int64_t{op.mode == ResizeMode::cubic && op.exclude_outside}}},
      by_scales ? 1U : 2U};
  return as_onnx(node, layer, {node.input(0), target});
}

Ports write_grid_sample(const Node& node, const op::GridSample& op) {
  if (rank_of(node.input(0)) != 4) return {};
  return as_onnx(node,
                 {"GridSample",
                  {{"mode", name_for(op.mode, {"nearest", "bilinear", "bicubic"})},
                   {"padding_mode", name_for(op.padding, {"zeros", "border", "reflection"})},
                   {"align_corners", std::int64_t{op.align_corners}}}},
                 node.inputs());
}

Ports write_roi_align(const Node& node, const op::RoiAlign& op) {
  return as_onnx(node,
                 {"RoiAlign",
                  {{"mode", name_for(op.mode, {"avg"})},
                   {"output_height", op.height},
                   {"output_width", op.width},
                   {"sampling_ratio", op.sampling_ratio},
                   {"spatial_scale", op.spatial_scale},
                   {"coordinate_transformation_mode", op.half_pixel ? "half_pixel" : "output_half_pixel"}}},
                 {node.input(0), node.input(1), convert(node.input(2), ElementType::i64)});
}

/// ONNX has the batch after the time and the direction, where our op has it first.
Ports write_recurrent(const Node& node, const op::Recurrent& op) {
  const PartialShape recurrence = node.input(2).shape();
  if (!op.activations.empty() || !recurrence.is_static()) return {};
  OnnxOp layer{name_for(op.cell, {"RNN", "GRU", "LSTM"}),
               {{"hidden_size", recurrence[2].size()},
                {"direction", name_for(op.direction, {"forward", "reverse", "bidirectional"})}}};
  if (op.clip > 0) layer.attributes["clip"] = op.clip;
  if (op.linear_before_reset) layer.attributes["linear_before_reset"] = 1;
  const Shape swapped{1, 0, 2};
  const Shape sequence_order{2, 1, 0, 3};
  Ports inputs = node.inputs();
  inputs[4] = convert(inputs[4], ElementType::i32);
  for (const std::size_t index : {0U, 5U, 6U}) {
    if (index < inputs.size()) inputs[index] = transpose(inputs[index], swapped);
  }
  for (std::size_t i = 0; i < node.output_count(); ++i) {
    const Port ours = parameter(node.output_info(i).type, node.output_info(i).shape);
    layer.outputs.push_back(transpose(ours, i == 0 ? sequence_order : swapped).info());
  }
  Ports outputs = make_node(layer, inputs)->outputs();
  for (Port& output : outputs) output = transpose(output, output.index() == 0 ? sequence_order : swapped);
  return outputs;
}

}  // namespace

Ports write_network_op(const Node& node) {
  if (const auto* op = node.as<op::Convolution>()) return write_convolution(node, *op);
  if (const auto* op = node.as<op::TransposedConvolution>()) return write_transposed_convolution(node, *op);
  if (const auto* op = node.as<op::MaxPool>(); op != nullptr && !op->with_indices) {
    return as_onnx(node,
                   pooling("MaxPool", node, explicit_window(op->window, node.input(0), op->window.kernel)),
                   node.inputs());
  }
  if (const auto* op = node.as<op::AvgPool>()) return write_average_pool(node, *op);
  if (const auto* op = node.as<op::MatMul>()) return write_mat_mul(node, *op);
  if (const auto* op = node.as<Resize>()) return write_resize(node, *op);
  if (const auto* op = node.as<op::GridSample>()) return write_grid_sample(node, *op);
  if (const auto* op = node.as<op::RoiAlign>()) return write_roi_align(node, *op);
  if (const auto* op = node.as<op::Recurrent>()) return write_recurrent(node, *op);
  return {};
}

}  // namespace ocellus::onnx_writer
