#include "runtime/ops/reduction.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "runtime/devices/opencl/layers/layers.hpp"
#include "runtime/devices/opencl/sources.hpp"
#include "runtime/ops/rules.hpp"

namespace ocellus::opencl {
namespace {

/// The arguments of LINES in reductions.cl.
struct LineSet {
  Walk kept;
  Walk along;
  int sharers = 1;
  Groups groups;

  LineSet(const Shape& shape, const std::vector<std::size_t>& axes, bool shrinks) {
    Shape lines = shape;
    Shape line(shape.size(), 1);
    for (const std::size_t axis : axes) std::swap(lines[axis], line[axis]);
    const Shape in = dense_strides(shape, shape.size());
    const Shape out = dense_strides(shrinks ? lines : shape, shape.size());
    kept = walk_over(lines, {in, out});
    along = walk_over(line, {in, out});
    // Where neighbours take neighbouring lines, 16 of those make a whole memory transaction.
    const int side_by_side = along.strides[0][0] == 1 ? 1 : std::min(kept.count, 16);
    const int worthwhile = std::clamp(along.count / 4, 1, group_size / side_by_side);
    sharers = static_cast<int>(std::bit_floor(static_cast<unsigned>(worthwhile)));
    groups = groups_for(std::int64_t{kept.count} * sharers);
  }
};

/// The op that joins two totals, and the total of nothing.
std::pair<int, float> fold_of(op::ReduceKind kind) {
  switch (kind) {
    case op::ReduceKind::product: return {op_number("Multiply"), 1};
    case op::ReduceKind::minimum: return {op_number("Minimum"), INFINITY};
    case op::ReduceKind::maximum: return {op_number("Maximum"), -INFINITY};
    default: return {op_number("Add"), 0};
  }
}

Layer make_reduce(const Site& site, op::ReduceKind kind) {
  const Tensor& axes = value_of(site.node.input(1));
  if (!axes) return nullptr;
  const Shape shape = site.input_shape();
  const LineSet lines(shape, op::normalize_axes(axes.to_vector<std::int64_t>(), shape.size()), true);
  const std::pair<int, float> fold = fold_of(kind);
  const auto divisor = static_cast<float>(kind == op::ReduceKind::mean ? lines.along.count : 1);
  const Entry entry = site.context.entry("reductions.cl", "reduce");
  return make_layer({.name = entry.name, .absorbed_inputs = {1}},
                    [=](CommandQueue& queue, Locations inputs, Locations outputs) {
                      queue.launch(entry, lines.groups, fold.first, fold.second, divisor, lines.kept,
                                   lines.along, lines.sharers, inputs[0], outputs[0]);
                    });
}

Layer make_softmax(const Site& site, const op::Softmax& softmax) {
  const Shape shape = site.input_shape();
  const LineSet lines(shape, {normalize_axis(softmax.axis, shape.size())}, false);
  const int logarithm = softmax.log ? 1 : 0;
  const Entry entry = site.context.entry("reductions.cl", "softmax");
  return make_layer({entry.name}, [=](CommandQueue& queue, Locations inputs, Locations outputs) {
    queue.launch(entry, lines.groups, logarithm, lines.kept, lines.along, lines.sharers, inputs[0],
                 outputs[0]);
  });
}

bool takes_reduction(const Node& node) {
  return (node.is<op::Reduce>() || node.is<op::Softmax>()) && lowering::is_f32(node);
}

Layer make_reduction(const Site& site) {
  if (!can_walk(site.input_shape())) return nullptr;
  const auto* reduce = site.node.as<op::Reduce>();
  return reduce != nullptr ? make_reduce(site, reduce->kind)
                           : make_softmax(site, *site.node.as<op::Softmax>());
}

}  // namespace

const Family reduction_family{takes_reduction, make_reduction};

}  // namespace ocellus::opencl
