#include "runtime/ops/sampling.hpp"

#include "runtime/formats/onnx/converters/support.hpp"
#include "runtime/ops/indexing.hpp"
#include "runtime/ops/movement.hpp"
#include "runtime/ops/roi_pooling.hpp"

namespace ocellus::onnx_format {
namespace {

/// The number of entries in a list, which must be known.
std::int64_t length_of(const Port& list, std::string_view what) {
  const std::optional<op::Entries> entries = op::entries_of(list.info(), what);
  if (!entries) unsupported("the length of {} must be known before the model runs", what);
  return std::ssize(*entries);
}

/// Reshapes a one-dimensional tensor so that `after` axes of size 1 follow it, for broadcasting.
Port with_trailing_axes(const Port& list, std::int64_t after) {
  Shape shape(static_cast<std::size_t>(after) + 1, 1);
  shape[0] = -1;
  return reshape(list, shape);
}

Ports grid_sample(const OnnxNode& node) {
  using enum op::GridSample::Mode;
  using enum op::GridSample::Padding;
  const op::GridSample op{
      choice<op::GridSample::Mode>(node, "mode",
                                   {{"linear", linear},
                                    {"bilinear", linear},
                                    {"nearest", nearest},
                                    {"cubic", cubic},
                                    {"bicubic", cubic}}),
      choice<op::GridSample::Padding>(node, "padding_mode",
                                      {{"zeros", zeros}, {"border", border}, {"reflection", reflection}}),
      node.attribute("align_corners", false)};
  return {make_node(op, node.inputs())};
}

Ports affine_grid(const OnnxNode& node) {
  const Port& theta = node.input(0);
  const std::int64_t axes = length_of(node.input(1), "the size") - 2;
  check(axes == 2 || axes == 3, "expected a size with 2 or 3 spatial axes, found {}", node.input(1).info());
  const bool aligned = node.attribute("align_corners", false);
  const auto column = [&](std::int64_t index) {
    return unsqueeze(gather(theta, index, 2), axes == 2 ? Shape{1, 2} : Shape{1, 2, 3});
  };
  Port grid = column(axes);
  for (std::int64_t k = 0; k < axes; ++k) {
    const Port count = gather(node.input(1), -1 - k);
    const Port twice = convert(count_up(count), theta.type()) * 2;
    const Port size = convert(count, theta.type());
    const Port coordinate = (aligned ? twice / maximum(size - 1, 1) : (twice + 1) / size) - 1;
    grid = grid + with_trailing_axes(coordinate, k + 1) * column(k);
  }
  return {grid};
}

Ports roi_align(const OnnxNode& node) {
  using enum op::RoiAlign::Mode;
  const op::RoiAlign op{
      .height = integer(node, "output_height", 1),
      .width = integer(node, "output_width", 1),
      .sampling_ratio = integer(node, "sampling_ratio", 0),
      .spatial_scale = node.attribute("spatial_scale", 1.0F),
      .mode = choice<op::RoiAlign::Mode>(node, "mode", {{"avg", average}, {"max", maximum_term}}),
      .half_pixel = node.opset() >= 16 && choice<bool>(node, "coordinate_transformation_mode",
                                                       {{"half_pixel", true}, {"output_half_pixel", false}})};
  return {make_node(op, node.inputs())};
}

Ports roi_pool(const OnnxNode& node) {
  const auto size = node.attribute<Shape>("pooled_shape");
  check(size.size() == 2, "expected a height and a width as pooled_shape, found {}", size);
  return {make_node(op::RoiPool{size[0], size[1], node.attribute("spatial_scale", 1.0F)}, node.inputs())};
}

Ports deform_conv(const OnnxNode& node) {
  Ports inputs{node.input(0), node.input(1), node.input(2)};
  if (node.has_input(4)) inputs.push_back(node.input(4));
  const op::DeformableConvolution op{window_of(node), integer(node, "group", 1),
                                     integer(node, "offset_group", 1)};
  const Port sum = make_node(op, inputs);
  return {node.has_input(3) ? sum + along_axis(node.input(3), sum, 1) : sum};
}

// Scatter-adds each element into a padded image, and then crops the padding.
Ports columns_to_image(const OnnxNode& node) {
  const Port& x = node.input(0);
  const Port& block = node.input(2);
  const std::int64_t axes = length_of(node.input(1), "the image's shape");
  const op::Window window = window_of(node).filled(static_cast<std::size_t>(axes));
  const Port padded = node.input(1) + window.pads_begin + window.pads_end;
  const Port windows = (padded - (block - 1) * window.dilations - 1) / window.strides + 1;
  Port positions = number(0, ElementType::i64);
  for (std::int64_t axis = 0; axis < axes; ++axis) {
    const auto steps = [&](const Port& counts, const Shape& lengths, std::int64_t after) {
      return with_trailing_axes(count_up(gather(counts, axis)) * lengths[static_cast<std::size_t>(axis)],
                                after - axis - 1);
    };
    positions = positions * gather(padded, axis) + steps(block, window.dilations, 2 * axes) +
                steps(windows, window.strides, axes);
  }
  positions = flattened(positions);
  const Port planes = reshape_to(x, {sizes_at(x, {0}), integers({-1}), shape_of(positions)});
  const Port shape = concat({sizes_at(planes, {0, 1}), padded}, 0);
  const Port zeros = reshape(broadcast_to(number(0, x.type()), shape), {0, 0, -1});
  const Port sums = make_node(op::ScatterElements{2, op::ScatterMode::sum},
                              {zeros, broadcast_to(positions, shape_of(planes)), planes});
  const auto cut = [](const Shape& pads) { return concat({integers({0, 0}), 0 - integers(pads)}, 0); };
  return {make_node(op::Pad{}, {reshape_to(sums, {shape}), cut(window.pads_begin), cut(window.pads_end)})};
}

constexpr auto sampling_table = std::to_array<Builtin>({
    {"AffineGrid", affine_grid},
    {"Col2Im", columns_to_image},
    {"DeformConv", deform_conv},
    {"GridSample", grid_sample},
    {"MaxRoiPool", roi_pool},
    {"RoiAlign", roi_align},
    {"com.microsoft.GridSample", grid_sample},
});

}  // namespace

Builtins sampling_converters() { return sampling_table; }

}  // namespace ocellus::onnx_format
