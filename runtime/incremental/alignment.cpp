#include "runtime/incremental/alignment.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "runtime/devices/cpu/dynamic_quantization/ops.hpp"
#include "runtime/devices/cpu/integer/integer.hpp"
#include "runtime/devices/cpu/ops.hpp"
#include "runtime/devices/lowering/quantized.hpp"
#include "runtime/ops/convolution.hpp"
#include "runtime/ops/indexing.hpp"
#include "runtime/ops/matrix.hpp"
#include "runtime/ops/pooling.hpp"
#include "runtime/ops/reduction.hpp"
#include "runtime/ops/rules.hpp"

namespace ocellus::incremental {
namespace {

using cpu::static_shape;
using Coordinate = Alignment::Coordinate;
using Plane = Alignment::Plane;

/// For each axis of an op's input, the output axis that it becomes, or `lost` if there is none.
using AxisMap = std::vector<std::int64_t>;
constexpr std::int64_t lost = -1;

AxisMap consecutive_axes(std::size_t count, std::int64_t first = 0) {
  AxisMap axes(count);
  std::iota(axes.begin(), axes.end(), first);
  return axes;
}

/// The axis of `shape` that holds the whole coordinate, or `lost`.
std::int64_t axis_of(const Coordinate& coordinate, const Shape& shape) {
  const Shape strides = strides_of(shape);
  for (std::int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    if (coordinate.stride % strides[axis] == 0 &&
        strides[axis] * shape[axis] % (coordinate.stride * coordinate.size) == 0)
      return axis;
  }
  return lost;
}

/// Moves planes along with their axes. A plane is dropped if one of its axes is lost or changes its size.
std::vector<Plane> moved(const std::vector<Plane>& planes, const Shape& from, const AxisMap& axes,
                         const Shape& to) {
  const auto move = [&](Coordinate& coordinate) {
    const std::int64_t axis = axis_of(coordinate, from);
    if (axis == lost || axes[axis] == lost || to[axes[axis]] != from[axis]) return false;
    coordinate.stride = coordinate.stride / strides_of(from)[axis] * strides_of(to)[axes[axis]];
    return true;
  };
  std::vector<Plane> kept;
  for (Plane plane : planes) {
    if (move(plane[0]) && move(plane[1])) kept.push_back(plane);
  }
  return kept;
}

AxisMap reduced_axes(const Node& node, std::size_t rank) {
  AxisMap axes = consecutive_axes(rank);
  for (const std::int64_t axis : value_of(node.input(1)).to_vector<std::int64_t>())
    axes[normalize_axis(axis, rank)] = lost;
  if (node.as<op::Reduce>()->keep_dims) return axes;
  std::int64_t next = 0;
  for (std::int64_t& axis : axes) axis = axis == lost ? lost : next++;
  return axes;
}

/// Maps the axes through an op that rearranges its first input, or works along some of its axes. Unknown ops
/// lose every axis.
AxisMap axes_through(const Node& node, std::size_t output_rank) {
  const std::size_t rank = static_shape(node.input(0)).size();
  AxisMap axes = consecutive_axes(rank);
  if (node.is<op::Transpose>()) {
    const Shape order = cpu::transpose_order(node);
    for (std::int64_t axis = 0; axis < std::ssize(order); ++axis) axes[order[axis]] = axis;
  } else if (const auto ranges = cpu::slice_ranges(node)) {
    for (std::size_t axis = 0; axis < rank; ++axis) {
      if ((*ranges)[axis].step != 1) axes[axis] = lost;
    }
  } else if (const auto* gather = node.as<op::Gather>(); gather != nullptr && output_rank == rank) {
    axes[normalize_axis(gather->axis, rank)] = lost;
  } else if (node.is<op::Reduce>() && cpu::has_constant_trailing_inputs(node)) {
    axes = reduced_axes(node, rank);
  } else if (!node.is<op::Split>() && !node.is<op::Concat>() && !node.is<op::Softmax>()) {
    axes.assign(rank, lost);
  }
  return axes;
}

/// Position `p` of an output, in pixels from its edge, shows position `scale * p + offset` of the input.
struct Sampling {
  double scale = 1;
  double offset = 0;
};

Sampling sampling_of(const op::Window& window, std::size_t axis) {
  const auto stride = static_cast<double>(window.strides[axis]);
  const auto extent = static_cast<double>(window.extent(axis, window.kernel[axis]));
  return {stride, (extent - stride) / 2 - static_cast<double>(window.pads_begin[axis])};
}

/// How the node samples axis 1 or 2 of a channels-last image, if it does.
std::optional<Sampling> sampling_of(const Node& node, std::size_t axis, const Shape& output) {
  if (const auto* op = cpu::channels_last<op::Convolution>(node)) return sampling_of(op->window, axis - 1);
  if (const auto* op = cpu::channels_last<op::MaxPool>(node)) return sampling_of(op->window, axis - 1);
  if (const auto* op = cpu::channels_last<op::AvgPool>(node)) return sampling_of(op->window, axis - 1);
  if (const auto* op = cpu::channels_last<op::TransposedConvolution>(node)) {
    const Sampling back = sampling_of(op->window, axis - 1);
    return Sampling{1 / back.scale, -back.offset / back.scale};
  }
  if (!cpu::has_constant_trailing_inputs(node) || output.size() != 4) return std::nullopt;
  if (const auto* op = node.as<op::Resize>();
      op != nullptr && op->coordinates != op::Resize::Coordinates::crop)
    return Sampling{static_cast<double>(static_shape(node.input(0))[axis]) /
                    static_cast<double>(output[axis])};
  if (node.is<op::Pad>() && node.as<op::Pad>()->mode != PadMode::wrap)
    return Sampling{1, -value_of(node.input(1)).to_vector<double>()[axis]};
  if (const auto ranges = cpu::slice_ranges(node); ranges && (*ranges)[axis].step > 0)
    return Sampling{static_cast<double>((*ranges)[axis].step), static_cast<double>((*ranges)[axis].start)};
  return std::nullopt;
}

/// The plane of a [1, height, width, channels] tensor.
Plane image_plane(const Shape& shape) {
  return {Coordinate{shape[2] * shape[3], shape[1], 0, static_cast<double>(shape[1])},
          Coordinate{shape[3], shape[2], 0, static_cast<double>(shape[2])}};
}

/// Whether the shape is [1, height, width, channels]. A height or width of 1 does not count: its coordinate
/// could be in any axis.
bool is_image(const Shape& shape) {
  return shape.size() == 4 && shape[0] == 1 && shape[1] > 1 && shape[2] > 1;
}

}  // namespace

Alignment::Alignment(const Model& model) : image_(static_shape(model.input())) {
  if (is_image(image_)) planes_[model.input()] = {image_plane(image_)};
  for (const NodePtr& node : model.ordered_nodes()) {
    if (!cpu::has_elements(*node)) continue;
    for (const Port& output : node->outputs()) planes_[output] = follow(*node, static_shape(output));
  }
}

const Alignment::Planes& Alignment::planes_of(const Port& port) const {
  static const Planes none;
  const auto found = planes_.find(port);
  return found != planes_.end() ? found->second : none;
}

bool Alignment::is_feature_map(const Port& port) const {
  const Planes& planes = planes_of(port);
  if (planes.empty() || !is_image(static_shape(port)) || planes[0] != image_plane(static_shape(port)))
    return false;
  const auto covers = [&](std::size_t axis) {
    const Coordinate& coordinate = planes[0][axis];
    const auto whole = static_cast<double>(image_[axis + 1]);
    // Padded, strided layers shift a map by up to about one of its pixels in all, and a map that is
    // upsampled from a deep one inherits that shift.
    const double tolerance = std::max(1.5 * whole / static_cast<double>(coordinate.size), 32.0);
    return std::abs(coordinate.begin) <= tolerance && std::abs(coordinate.end - whole) <= tolerance;
  };
  return covers(0) && covers(1);
}

bool Alignment::summarises(const Node& node) const {
  constexpr std::int64_t max_values = 8192;
  if (!cpu::has_elements(node) || planes_of(node.input(0)).empty()) return false;
  if (!cpu::is_f32(node) && !node.is<lowering::Quantized>()) return false;
  const Plane& plane = planes_of(node.input(0)).front();
  const Shape output = node.output_info().shape.to_shape();
  const std::int64_t values = element_count(output);
  if (values > max_values || !follow(node, output).empty()) return false;
  const Op& head = cpu::head_of(node);
  if (head.as<op::MatMul>() != nullptr || head.as<cpu::ChannelsLast>() != nullptr) return true;
  return node.is<op::Reduce>() &&
         values * plane[0].size * plane[1].size <= element_count(static_shape(node.input(0)));
}

Alignment::Planes Alignment::follow(const Node& node, const Shape& output) const {
  const std::span<const Port> inputs = node.inputs();
  const bool rounds = node.is<cpu::Requantize>() || node.is<cpu::RoundToGrid>();
  if (lowering::is_elementwise(node) || cpu::is_integer_elementwise(node) || rounds) {
    const auto operands = rounds ? inputs.first(1) : inputs;
    Planes planes;
    for (const Port& operand : operands) {
      for (const Plane& plane : broadcast(operand, output)) {
        if (std::ranges::count(planes, plane) == 0) planes.push_back(plane);
      }
    }
    return shared_with(planes, operands, output);
  }
  if (cpu::keeps_element_order(node)) return planes_of(inputs[0]);
  Planes planes = cpu::head_of(node).as<op::MatMul>() != nullptr ? follow_matmul(node, output)
                                                                 : follow_resampling(node, output);
  if (lowering::float_op_of(node).as<cpu::Fused>() != nullptr)
    return shared_with(planes, inputs.subspan(cpu::Fused::head_inputs), output);
  if (!planes.empty()) return planes;
  const AxisMap axes = axes_through(node, output.size());
  planes = moved(planes_of(inputs[0]), static_shape(inputs[0]), axes, output);
  return node.is<op::Concat>() ? shared_with(planes, inputs, output) : planes;
}

Alignment::Planes Alignment::follow_resampling(const Node& node, const Shape& output) const {
  const Planes& planes = planes_of(node.input(0));
  const Shape input = static_shape(node.input(0));
  if (planes.empty() || !is_image(input) || planes[0] != image_plane(input) || !is_image(output)) return {};
  Plane plane = image_plane(output);
  for (std::size_t axis = 0; axis < 2; ++axis) {
    const std::optional<Sampling> sampling = sampling_of(node, axis + 1, output);
    if (!sampling) return {};
    const Coordinate& before = planes[0][axis];
    const double pixel = (before.end - before.begin) / static_cast<double>(before.size);
    plane[axis].begin = before.begin + sampling->offset * pixel;
    plane[axis].end = plane[axis].begin + sampling->scale * static_cast<double>(plane[axis].size) * pixel;
  }
  return {plane};
}

Alignment::Planes Alignment::follow_matmul(const Node& node, const Shape& output) const {
  const auto& matmul = *cpu::head_of(node).as<op::MatMul>();
  const auto rank = static_cast<std::int64_t>(output.size());
  Planes planes;
  for (const std::size_t side : {0U, 1U}) {
    const Shape operand = static_shape(node.input(side));
    if (operand.size() < 2) return {};
    // The left operand keeps its rows, and the right one its columns.
    AxisMap axes = consecutive_axes(operand.size(), rank - std::ssize(operand));
    axes[axes.size() - 1 - side] = lost;
    if (side == 0 ? matmul.transpose_a : matmul.transpose_b) std::swap(axes[axes.size() - 2], axes.back());
    std::ranges::copy(moved(planes_of(node.input(side)), operand, axes, output), std::back_inserter(planes));
  }
  return planes;
}

Alignment::Planes Alignment::broadcast(const Port& operand, const Shape& output) const {
  const Shape shape = static_shape(operand);
  if (shape.size() > output.size()) return {};
  const AxisMap axes = consecutive_axes(shape.size(), std::ssize(output) - std::ssize(shape));
  return moved(planes_of(operand), shape, axes, output);
}

Alignment::Planes Alignment::shared_with(Planes planes, std::span<const Port> operands,
                                         const Shape& output) const {
  for (const Port& operand : operands) {
    if (value_of(operand)) continue;
    const Shape shape = static_shape(operand);
    const auto varies_along = [&](const Coordinate& coordinate) {
      const std::int64_t axis = axis_of(coordinate, output) + std::ssize(shape) - std::ssize(output);
      return axis >= 0 && shape[axis] > 1;
    };
    const Planes own = broadcast(operand, output);
    std::erase_if(planes, [&](const Plane& plane) {
      return varies_along(plane[0]) && varies_along(plane[1]) && std::ranges::count(own, plane) == 0;
    });
  }
  return planes;
}

}  // namespace ocellus::incremental
