#include "runtime/ops/reduction.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "runtime/devices/opencl/layers/layers.hpp"
#include "runtime/devices/opencl/sources.hpp"
#include "runtime/ops/rules.hpp"

namespace ocellus::opencl {
namespace {

/// The arguments of LINES in reductions.cl. A line is the input elements that are reduced or normalised
/// together. `kept` loops over the lines, and `along` over one line's elements.
struct LineSet {
  LoopNest kept;
  LoopNest along;
  int items_per_line = 1;
  WorkGroups groups;

  /// `shrinks` is true if each line gives one output element (a reduction), and false for a softmax.
  LineSet(const Shape& shape, const std::vector<std::size_t>& axes, bool shrinks) {
    Shape lines = shape;
    Shape line(shape.size(), 1);
    for (const std::size_t axis : axes) std::swap(lines[axis], line[axis]);
    const Shape in = dense_strides(shape, shape.size());
    const Shape out = dense_strides(shrinks ? lines : shape, shape.size());
    kept = make_loop_nest(lines, {in, out});
    along = make_loop_nest(line, {in, out});
    // When adjacent work-items read adjacent lines, 16 of them fill one memory transaction.
    const int side_by_side = along.tensors[0].strides[0] == 1 ? 1 : std::min(kept.count, 16);
    const int worthwhile = std::clamp(along.count / 4, 1, group_size / side_by_side);
    items_per_line = static_cast<int>(std::bit_floor(static_cast<unsigned>(worthwhile)));
    groups = groups_for(std::int64_t{kept.count} * items_per_line);
  }
};

/// The op that combines two partial results, and its identity value.
std::pair<int, float> fold_of(op::ReduceKind kind) {
  switch (kind) {
    case op::ReduceKind::product: return {op_number("Multiply"), 1};
    case op::ReduceKind::minimum: return {op_number("Minimum"), INFINITY};
    case op::ReduceKind::maximum: return {op_number("Maximum"), -INFINITY};
    default: return {op_number("Add"), 0};
  }
}

Layer make_reduce(const LayerSpec& spec, op::ReduceKind kind) {
  const Tensor& axes = value_of(spec.node.input(1));
  if (!axes) return nullptr;
  const Shape shape = spec.input_shape();
  const LineSet lines(shape, op::normalize_axes(axes.to_vector<std::int64_t>(), shape.size()), true);
  const std::pair<int, float> fold = fold_of(kind);
  const auto divisor = static_cast<float>(kind == op::ReduceKind::mean ? lines.along.count : 1);
  const KernelEntry entry = spec.context.entry("reductions.cl", "reduce");
  return make_layer({.name = entry.name, .absorbed_inputs = {1}},
                    [=](CommandQueue& queue, Locations inputs, Locations outputs) {
                      queue.launch(entry, lines.groups, fold.first, fold.second, divisor, lines.kept,
                                   lines.along, lines.items_per_line, inputs[0], outputs[0]);
                    });
}

Layer make_softmax(const LayerSpec& spec, const op::Softmax& softmax) {
  const Shape shape = spec.input_shape();
  const LineSet lines(shape, {normalize_axis(softmax.axis, shape.size())}, false);
  const int logarithm = softmax.log ? 1 : 0;
  const KernelEntry entry = spec.context.entry("reductions.cl", "softmax");
  return make_layer({entry.name}, [=](CommandQueue& queue, Locations inputs, Locations outputs) {
    queue.launch(entry, lines.groups, logarithm, lines.kept, lines.along, lines.items_per_line, inputs[0],
                 outputs[0]);
  });
}

bool supports_reduction(const Node& node) {
  return (node.is<op::Reduce>() || node.is<op::Softmax>()) && lowering::is_f32(node);
}

Layer make_reduction(const LayerSpec& spec) {
  if (!fits_loop_nest(spec.input_shape())) return nullptr;
  const auto* reduce = spec.node.as<op::Reduce>();
  return reduce != nullptr ? make_reduce(spec, reduce->kind)
                           : make_softmax(spec, *spec.node.as<op::Softmax>());
}

}  // namespace

const LayerFactory reduction_factory{supports_reduction, make_reduction};

}  // namespace ocellus::opencl
