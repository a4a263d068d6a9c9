#include "runtime/devices/lowering/transposes.hpp"

#include <algorithm>
#include <numeric>

#include "runtime/devices/lowering/nodes.hpp"
#include "runtime/ops/builder.hpp"
#include "runtime/ops/movement.hpp"

namespace ocellus::lowering {
namespace {

/// Axes that are neighbours both before and after a transpose, and so move as one.
struct Run {
  /// The position of its first axis in the source, not counting axes of size 1.
  std::int64_t place = 0;
  std::int64_t axes = 0;
  std::int64_t elements = 1;
};

std::vector<Run> runs_of(const Transposed& tensor) {
  const Shape source = static_shape(tensor.source);
  std::vector<Run> runs;
  for (const std::int64_t axis : tensor.order) {
    if (source[axis] == 1) continue;
    // Axes of size 1 do not count, because they do not affect the order of the elements.
    const std::int64_t place = axis - std::count(source.begin(), source.begin() + axis, 1);
    if (runs.empty() || runs.back().place + runs.back().axes != place) runs.push_back({place});
    ++runs.back().axes;
    runs.back().elements *= source[axis];
  }
  return runs;
}

/// For each axis of `shape`, the source position of the run that contains it. Returns nullopt if an axis
/// spans two runs.
std::optional<Shape> places_in(const std::vector<Run>& runs, const Shape& shape) {
  Shape places;
  auto run = runs.begin();
  std::int64_t left = run->elements;
  bool leading = true;
  for (const std::int64_t size : shape) {
    leading = leading && size == 1;
    if (left == 1 && size > 1) left = (++run)->elements;
    if (left % size != 0) return std::nullopt;
    left /= size;
    places.push_back(leading ? -1 : run->place);
  }
  return places;
}

}  // namespace

Order inverse(const Order& order) {
  Order inverted(order.size());
  for (std::int64_t axis = 0; axis < std::ssize(order); ++axis) inverted[order[axis]] = axis;
  return inverted;
}

Transposed Transposed::of(const Port& port) {
  const Node& node = *port.node();
  if (node.is<op::Transpose>()) return {node.input(0), transpose_order(node)};
  Order order(port.info().shape.rank());
  std::iota(order.begin(), order.end(), 0);
  return {port, order};
}

bool Transposed::permutes() const { return !std::ranges::is_sorted(order); }

Port Transposer::transpose(const Port& port, const Order& order) {
  Shape shape = static_shape(port);
  shape.insert(shape.begin(), order.size() - shape.size(), 1);
  const Transposed before = Transposed::of(reshape(port, shape));
  Transposed after{before.source, order};
  for (std::int64_t& axis : after.order) axis = before.order[axis];
  if (!after.permutes()) return after.source;
  Port& made = cache_[{after.source, after.order}];
  if (!made) made = ocellus::transpose(after.source, after.order);
  if (value_of(after.source) && !made.node()->is<op::Constant>()) {
    made = constant(made.node()->op().run({&value_of(after.source), 1}).front());
  }
  return made;
}

Port Transposer::reshape(const Port& port, const Shape& shape) {
  if (static_shape(port) == shape) return port;
  if (value_of(port)) return constant(value_of(port).reshaped(shape));
  const Transposed tensor = Transposed::of(port);
  const std::vector<Run> runs = runs_of(tensor);
  if (runs.size() < 2) return ocellus::reshape(tensor.source, shape);
  const std::optional<Shape> places = places_in(runs, shape);
  if (!places) return ocellus::reshape(port, shape);

  Order by_place(shape.size());
  std::iota(by_place.begin(), by_place.end(), 0);
  std::ranges::sort(by_place, {}, [&](std::int64_t axis) { return std::pair((*places)[axis], axis); });
  Shape source_shape;
  for (const std::int64_t axis : by_place) source_shape.push_back(shape[axis]);
  return transpose(ocellus::reshape(tensor.source, source_shape), inverse(by_place));
}

}  // namespace ocellus::lowering
