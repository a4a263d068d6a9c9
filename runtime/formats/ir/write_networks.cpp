// Writers of convolution, pooling, resizing, recurrent and detection ops.
#include <tuple>
#include <utility>

#include "runtime/core/check.hpp"
#include "runtime/formats/ir/op_writers.hpp"
#include "runtime/formats/ir/vocabulary.hpp"
#include "runtime/ops/color.hpp"
#include "runtime/ops/composite.hpp"
#include "runtime/ops/convolution.hpp"
#include "runtime/ops/detection.hpp"
#include "runtime/ops/matrix.hpp"
#include "runtime/ops/movement.hpp"
#include "runtime/ops/pooling.hpp"
#include "runtime/ops/resize.hpp"
#include "runtime/ops/roi_pooling.hpp"
#include "runtime/ops/rules.hpp"
#include "runtime/ops/sampling.hpp"
#include "runtime/ops/signal.hpp"

namespace ocellus::ir {
namespace {

using Resize = op::Resize;

Attributes window_attributes(const op::Window& sparse, std::size_t axes) {
  const op::Window window = sparse.filled(axes);
  return Attributes()
      .set("strides", window.strides)
      .set("dilations", window.dilations)
      .set("pads_begin", window.pads_begin)
      .set("pads_end", window.pads_end)
      .set("auto_pad", name_for(auto_pad_names, window.auto_pad));
}

std::size_t spatial_axes(const Port& weights) { return static_cast<std::size_t>(rank_of(weights)) - 2; }

/// IR's convolutions have no bias input, so the bias becomes a separate Add.
Port add_bias(const Node& node) {
  const Port sums = make_node(node.op(), {node.input(0), node.input(1)});
  const Port& bias = node.input(2);
  Shape shape(spatial_axes(node.input(1)) + 2, 1);
  shape[1] = bias.shape().is_static() ? element_count(bias.shape().to_shape()) : -1;
  return sums + reshape_weights(bias, shape);
}

Port split_groups(const Port& weights, std::int64_t groups) {
  if (groups == 1) return weights;
  if (!weights.shape().is_static()) unsupported("with groups and weights of a dynamic shape");
  Shape shape = weights.shape().to_shape();
  shape[0] /= groups;
  shape.insert(shape.begin(), groups);
  return reshape_weights(weights, shape);
}

Ports write_convolution(const Node& node, const op::Convolution& op) {
  if (node.inputs().size() > 2) return {add_bias(node)};
  const Attributes data = window_attributes(op.window, spatial_axes(node.input(1)));
  return as_layer(node, {op.groups == 1 ? "Convolution" : "GroupConvolution", 1, data},
                  {node.input(0), split_groups(node.input(1), op.groups)});
}

/// The spatial dimensions, which have to be static. `why` names the feature that needs them, for the error.
Shape spatial_size(const TensorInfo& x, std::string_view why) {
  const PartialShape size = x.shape.has_rank() ? op::dimensions_of(x.shape, 2) : x.shape;
  if (!size.is_static()) unsupported("with {} and a dynamic size", why);
  return size.to_shape();
}

Ports write_transposed_convolution(const Node& node, const op::TransposedConvolution& op) {
  if (node.inputs().size() > 2) return {add_bias(node)};
  const std::size_t axes = spatial_axes(node.input(1));
  op::Window window = op.window.filled(axes);
  Shape output_padding = op.output_padding;
  output_padding.resize(axes);
  if (window.auto_pad != op::AutoPad::none || !op.output_size.empty()) {
    // Without an output size, the padding does not depend on the input size, so any large size will do.
    const Shape size =
        op.output_size.empty() ? Shape(axes, 1 << 10) : spatial_size(node.input(0).info(), "an output size");
    window = op.resolved_window(size, spatial_size(node.input(1).info(), "automatic padding"));
  }
  for (std::size_t axis = 0; axis < axes; ++axis) {
    const std::int64_t growth = std::max<std::int64_t>(-window.pads_end[axis], 0);
    window.pads_end[axis] += growth;
    output_padding[axis] += growth;
  }
  const Attributes data = window_attributes(window, axes).set("output_padding", output_padding);
  return as_layer(node,
                  {op.groups == 1 ? "ConvolutionBackpropData" : "GroupConvolutionBackpropData", 1, data},
                  {node.input(0), split_groups(node.input(1), op.groups)});
}

Ports write_deformable_convolution(const Node& node, const op::DeformableConvolution& op) {
  const Attributes data = window_attributes(op.window, 2)
                              .set("group", op.groups)
                              .set("deformable_group", op.offset_groups)
                              .set("bilinear_interpolation_pad", true);
  Ports inputs = node.inputs();
  std::swap(inputs[1], inputs[2]);
  return as_layer(node, {"DeformableConvolution", 8, data}, inputs);
}

/// Whether a pooling's last window can lie wholly in the padding at the end of an axis.
bool can_start_outside(const op::Window& window) {
  const op::Window filled = window.filled(window.kernel.size());
  for (std::size_t axis = 0; axis < window.kernel.size() && !window.ceil; ++axis) {
    if (filled.pads_end[axis] >= filled.extent(axis, window.kernel[axis])) return true;
  }
  return false;
}

Attributes pooling_attributes(op::Window window, bool counts_padding = false) {
  std::string_view rounding = window.ceil ? "ceil_torch" : "floor";
  if (!counts_padding && can_start_outside(window)) {
    // OpenVINO refuses that much padding for an average. The reader made it from "ceil", so undo that.
    op::Window shorter = window.filled(window.kernel.size());
    for (std::size_t axis = 0; axis < window.kernel.size(); ++axis)
      shorter.pads_end[axis] -= shorter.strides[axis] - 1;
    if (std::ranges::min(shorter.pads_end) >= 0) std::tie(window, rounding) = std::pair(shorter, "ceil");
  }
  return window_attributes(window, window.kernel.size())
      .set("kernel", window.kernel)
      .set("rounding_type", rounding);
}

Ports write_max_pool(const Node& node, const op::MaxPool& op) {
  LayerOp layer{"MaxPool", 14,
                pooling_attributes(op.window).set("index_element_type", "i64").set("axis", "0")};
  if (!op.with_indices) layer.outputs = {{ElementType::i64, node.output_info().shape}};
  return as_layer(node, layer, node.inputs());
}

/// OpenVINO's divisor would include the part of a window beyond the padding, so pad with a separate Pad op.
Port average_over_padded(const Node& node, op::Window window) {
  window = window.filled(window.kernel.size());
  const auto amounts = [](Shape& pads) {
    Shape all = std::exchange(pads, {});
    all.insert(all.begin(), 2, 0);
    return integers(all);
  };
  const Port padded =
      make_node(op::Pad{}, {node.input(0), amounts(window.pads_begin), amounts(window.pads_end)});
  Port means = make_node(op::AvgPool{window}, {padded});
  for (std::int64_t axis = 2;
       const std::int64_t size : spatial_size(node.output_info(), "ceil_mode, counted padding")) {
    means = slice(means, axis++, 0, size);
  }
  return means;
}

Ports write_average_pool(const Node& node, const op::AvgPool& op) {
  if (op.window.ceil && op.count_padding && op.window.auto_pad == op::AutoPad::none && is_padded(op.window))
    return {average_over_padded(node, op.window)};
  Attributes data = pooling_attributes(op.window, op.count_padding).set("exclude-pad", !op.count_padding);
  const bool dilated = std::ranges::any_of(op.window.dilations, [](std::int64_t step) { return step != 1; });
  return as_layer(node, {"AvgPool", dilated ? 16 : 14, dilated ? data : data.erase("dilations")},
                  node.inputs());
}

/// Decomposes a Resize that Interpolate cannot express: along each axis in turn, the output is a weighted sum
/// of gathered elements.
Port decompose_resize(const Node& node, const Resize& op) {
  Port x = node.input(0);
  const Tensor& target = node.input(1).info().value;
  if (op.coordinates == Resize::Coordinates::crop) unsupported("that crops");
  if (!target || !x.shape().has_rank()) unsupported("of this form with a dynamic size");
  const Shape axes = op.axes.empty() ? op::all_axes(x.shape().rank()) : op.axes;
  Shape shape(x.shape().rank(), 1);
  for (const std::size_t axis : op::normalize_axes(axes, shape.size())) {
    if (!x.shape()[axis].is_static()) unsupported("of this form with a dynamic size");
    shape[axis] = x.shape()[axis].size();
  }
  x = convert(x, ElementType::f32);
  for (std::int64_t axis = 0; const op::ResizeTaps& taps : op.taps(shape, target)) {
    const std::int64_t at = axis++;
    if (taps.indices == op::all_axes(static_cast<std::size_t>(shape[static_cast<std::size_t>(at)]))) continue;
    Shape table{std::ssize(taps.indices) / taps.width, taps.width};
    const Port gathered = gather(x, Tensor::of(table, taps.indices), at);
    table.resize(shape.size() + 1 - static_cast<std::size_t>(at), 1);
    x = reduce(op::ReduceKind::sum, gathered * Tensor::of(table, taps.weights), {at + 1}, false);
  }
  const ElementType type = node.output_info().type;
  return convert(is_float(type) ? x : unary(op::UnaryKind::round, x), type);
}

Ports write_resize(const Node& node, const Resize& op) {
  const Port& target = node.input(1);
  const bool by_scales = is_float(target.type());
  const bool smooth = op.mode != Resize::Mode::nearest;
  const bool has_layer = op.mode != Resize::Mode::area &&
                         !name_for(coordinate_names, op.coordinates).empty() && !(smooth && op.antialias) &&
                         !(op.mode == Resize::Mode::cubic && op.exclude_outside) &&
                         (by_scales || op.aspect == Resize::Aspect::stretch);
  if (!has_layer) return {decompose_resize(node, op)};
  // linear_onnx is OpenVINO's fast mode, but it resizes only the axes after the channels.
  const std::int64_t rank = rank_of(node.input(0));
  const auto is_spatial = [&](std::int64_t axis) { return (axis + rank) % rank >= 2; };
  const bool fast = rank >= 3 && rank <= 5 && std::ranges::all_of(op.axes, is_spatial);
  const Attributes data =
      Attributes()
          .set("mode", name_for(Names<3>{"nearest", fast ? "linear_onnx" : "linear", "cubic"}, op.mode))
          .set("shape_calculation_mode", by_scales ? "scales" : "sizes")
          .set("coordinate_transformation_mode", name_for(coordinate_names, op.coordinates))
          .set("nearest_mode", name_for(rounding_names, op.rounding))
          .set("cube_coeff", op.cubic_coefficient)
          .set("antialias", false)
          .set("pads_begin", Shape(static_cast<std::size_t>(rank)))
          .set("pads_end", Shape(static_cast<std::size_t>(rank)));
  Ports inputs{node.input(0), target};
  Shape axes = op.axes;
  for (std::int64_t& axis : axes) axis = (axis + rank) % rank;
  if (!axes.empty()) inputs.push_back(integers(axes));
  return as_layer(node, {"Interpolate", 11, data}, inputs);
}

Ports write_grid_sample(const Node& node, const op::GridSample& op) {
  if (!node.input(0).shape().compatible(PartialShape::dynamic(4))) unsupported("that is not 2D");
  const Attributes data = Attributes()
                              .set("mode", name_for(grid_mode_names, op.mode))
                              .set("padding_mode", name_for(grid_padding_names, op.padding))
                              .set("align_corners", op.align_corners);
  return as_layer(node, {"GridSample", 9, data}, node.inputs());
}

Ports write_roi_align(const Node& node, const op::RoiAlign& op) {
  if (op.mode == op::RoiAlign::Mode::maximum_term) unsupported("with ONNX's maximum");
  const Attributes data = Attributes()
                              .set("pooled_h", op.height)
                              .set("pooled_w", op.width)
                              .set("sampling_ratio", op.sampling_ratio)
                              .set("spatial_scale", op.spatial_scale)
                              .set("mode", name_for(roi_mode_names, op.mode))
                              .set("aligned_mode", op.half_pixel ? "half_pixel_for_nn" : "asymmetric");
  return as_layer(node, {"ROIAlign", 9, data}, node.inputs());
}

Ports write_roi_pool(const Node& node, const op::RoiPool& op) {
  const Attributes data = Attributes()
                              .set("output_size", Shape{op.height, op.width})
                              .set("pooled_h", op.height)
                              .set("pooled_w", op.width)
                              .set("spatial_scale", op.spatial_scale)
                              .set("method", "max");
  return as_layer(node, {"ROIPooling", 2, data}, node.inputs());
}

std::string activation_list(const op::Recurrent& op) {
  if (op.activations.empty()) return std::string(default_activations(op.cell));
  const std::size_t count = split_list(default_activations(op.cell)).size();
  std::string names;
  for (std::size_t i = 0; i < op.activations.size(); ++i) {
    const auto found = std::ranges::find(activations(), op.activations[i], &Activation::kind);
    if (found == activations().end() || op.activations[i] != op.activations[i % count])
      unsupported("with these activations");
    if (i < count) names += message("{}{}", i == 0 ? "" : ",", found->name);
  }
  return names;
}

Ports write_recurrent(const Node& node, const op::Recurrent& op) {
  const bool lstm = op.cell == op::Recurrent::Cell::lstm;
  if (node.inputs().size() > 7) unsupported("with peepholes");
  const PartialShape recurrence = node.input(2).shape();
  if (!recurrence.is_static()) unsupported("with weights of a dynamic shape");
  Attributes data = Attributes()
                        .set("hidden_size", recurrence[2].size())
                        .set("direction", name_for(direction_names, op.direction))
                        .set("activations", activation_list(op))
                        .set("activations_alpha", "")
                        .set("activations_beta", "")
                        .set("clip", op.clip);
  const Port& biases = node.input(3);
  Ports weights{node.input(1), node.input(2),
                reorder_blocks(biases, 1, 2, {0}) + reorder_blocks(biases, 1, 2, {1})};
  if (op.cell == op::Recurrent::Cell::gru) {
    data.set("linear_before_reset", op.linear_before_reset);
    if (op.linear_before_reset)
      weights[2] = reorder_blocks(biases, 1, 6, {0, 1, 2, 5}) + reorder_blocks(biases, 1, 6, {3, 4, -1, -1});
  }
  Ports inputs{node.input(0), node.input(5)};
  if (lstm) inputs.push_back(node.input(6));
  inputs.push_back(node.input(4));
  // Reorder the gates to IR's order: forget, input, cell, output.
  for (const Port& gates : weights)
    inputs.push_back(lstm ? reorder_blocks(gates, 1, 4, {2, 0, 3, 1}) : gates);
  return as_layer(node, {op.name(), 5, data}, inputs);
}

/// Decomposes a colour conversion, because IR's layers support only limited-range BT.601.
Port decompose_yuv(const Node& node, const op::YuvToRgb& op) {
  Ports planes;
  for (const Port& plane : node.inputs()) planes.push_back(convert(plane, ElementType::f32));
  const bool interleaved = op.format == PixelFormat::nv12;
  if (planes.size() == 1) {
    const Port whole = planes[0];
    const Port rows = reshape_to(whole, {sizes_at(whole, {0}), integers({6, -1})});
    const Port half = sizes_at(whole, {0, 1, 2}) / Shape{1, 3, 2};
    const auto plane = [&](std::int64_t first, std::int64_t end, const Port& size) {
      return reshape_to(slice(rows, 1, first, end), {size, integers({-1})});
    };
    planes = {plane(0, 4, half * Shape{1, 2, 2}), plane(4, interleaved ? 6 : 5, half)};
    if (!interleaved) planes.push_back(plane(5, 6, half));
  }
  Port chroma = interleaved ? planes[1] : concat({planes[1], planes[2]}, 3);
  for (const std::int64_t axis : {1, 2})
    chroma = gather(chroma, count_up(sizes_at(planes[0], {axis})) / 2, axis);
  const YuvCoefficients k = yuv_coefficients(op.matrix, op.range);
  const Tensor matrix = op.bgr ? Tensor::of<float>({2, 3}, {k.b_u, k.g_u, 0, 0, k.g_v, k.r_v})
                               : Tensor::of<float>({2, 3}, {0, k.g_u, k.b_u, k.r_v, k.g_v, 0});
  const Port colors =
      clamp((planes[0] - k.y_offset) * k.y_gain + make_node(op::MatMul{}, {chroma - 128, constant(matrix)}),
            0, 255);
  const ElementType type = node.output_info().type;
  return convert(is_float(type) ? colors : floor(colors + 0.5F), type);
}

Ports write_yuv(const Node& node, const op::YuvToRgb& op) {
  if (op.matrix != ColorMatrix::bt601 || op.range != ColorRange::limited) return {decompose_yuv(node, op)};
  const Names<2> types = op.format == PixelFormat::nv12 ? Names<2>{"NV12toRGB", "NV12toBGR"}
                                                        : Names<2>{"I420toRGB", "I420toBGR"};
  return as_layer(node, {name_for(types, op.bgr), 8}, node.inputs());
}

Ports write_detection_output(const Node& node, const op::DetectionOutput& op) {
  const Attributes data = Attributes::of(node.op())
                              .erase("center_size")
                              .set("code_type", name_for(box_code_names, op.center_size));
  return as_layer(node, {"DetectionOutput", 8, data}, node.inputs());
}

}  // namespace

Ports write_network_op(const Node& node) {
  if (const auto* op = node.as<op::Convolution>()) return write_convolution(node, *op);
  if (const auto* op = node.as<op::TransposedConvolution>()) return write_transposed_convolution(node, *op);
  if (const auto* op = node.as<op::DeformableConvolution>()) return write_deformable_convolution(node, *op);
  if (const auto* op = node.as<op::MaxPool>()) return write_max_pool(node, *op);
  if (const auto* op = node.as<op::AvgPool>()) return write_average_pool(node, *op);
  if (const auto* op = node.as<Resize>()) return write_resize(node, *op);
  if (const auto* op = node.as<op::GridSample>()) return write_grid_sample(node, *op);
  if (const auto* op = node.as<op::RoiAlign>()) return write_roi_align(node, *op);
  if (const auto* op = node.as<op::RoiPool>()) return write_roi_pool(node, *op);
  if (const auto* op = node.as<op::Recurrent>()) return write_recurrent(node, *op);
  if (const auto* op = node.as<op::Fourier>()) {
    return as_layer(node, {op->name(), 7},
                    {node.input(0), integers({op->axis < 0 ? op->axis + 1 : op->axis})});
  }
  if (const auto* op = node.as<op::YuvToRgb>()) return write_yuv(node, *op);
  if (const auto* op = node.as<op::DetectionOutput>()) return write_detection_output(node, *op);
  return {};
}

}  // namespace ocellus::ir
