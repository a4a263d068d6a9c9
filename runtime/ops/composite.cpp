#include "runtime/ops/composite.hpp"

#include "runtime/ops/indexing.hpp"
#include "runtime/ops/movement.hpp"
#include "runtime/ops/pooling.hpp"
#include "runtime/ops/reshape.hpp"
#include "runtime/ops/rules.hpp"

namespace ocellus {
namespace {

Port scalar(std::int64_t value) { return Operand(value).port(); }

Port range(const Port& start, const Port& stop) { return make_node(op::Range{}, {start, stop, scalar(1)}); }

Shape from_to(std::int64_t first, std::int64_t end) {
  Shape numbers;
  for (std::int64_t number = first; number < end; ++number) numbers.push_back(number);
  return numbers;
}

/// Relates the two views that space_to_depth and depth_to_space use: the spatial axes split into blocks, as
/// [N, C, size 1, block, size 2, block, ...], and the same with the block axes moved next to the channels.
struct Blocks {
  Blocks(const Port& x, std::int64_t block, bool blocks_first) : spatial(from_to(2, rank_of(x))) {
    check(block > 0 && !spatial.empty(), "cannot make blocks of size {} in {}", block, x.info());
    order = blocks_first ? Shape{0} : Shape{0, 1};
    for (const std::int64_t axis : spatial) {
      order.push_back(2 * axis - 1);
      elements = op::checked_product(elements, block);
    }
    if (blocks_first) order.push_back(1);
    for (const std::int64_t axis : spatial) order.push_back(2 * axis - 2);
  }

  Shape spatial;
  /// The permutation from the first view to the second.
  Shape order;
  std::int64_t elements = 1;  ///< The number of elements in one block.
};

}  // namespace

std::int64_t rank_of(const Port& x) {
  if (!x.info().shape.has_rank())
    unsupported("the rank of '{}' must be known before the model runs", x.any_name());
  return std::ssize(x.info().shape.dimensions());
}

Port axes_from(const Port& x, std::int64_t first) {
  if (x.info().shape.has_rank()) {
    const std::int64_t rank = rank_of(x);
    check(first >= -rank && first <= rank, "axis {} is out of range for rank {}", first, rank);
    return integers(from_to(first < 0 ? first + rank : first, rank));
  }
  return range(scalar(first), first < 0 ? scalar(0) : size_at(shape_of(x), 0));
}

Port size_at(const Port& x, std::int64_t axis) { return gather(shape_of(x), axis); }

Port sizes_at(const Port& x, const std::vector<std::int64_t>& axes) { return gather(shape_of(x), axes); }

Port reshape_to(const Port& x, Ports parts) {
  return make_node(op::Reshape{}, {x, parts.size() == 1 ? parts[0] : concat(std::move(parts), 0)});
}

Port broadcast_to(const Operand& x, const Port& shape) {
  return make_node(op::Broadcast{}, {x.port(), shape});
}

Port count_up(const Port& count) { return range(scalar(0), count); }

Port along_axis(const Port& list, const Port& x, std::int64_t axis) {
  const Port axes = axes_from(x, axis);
  const auto* known = axes.node()->as<op::Constant>();
  if (known == nullptr) return make_node(op::Unsqueeze{}, {list, range(scalar(1), size_at(axes, 0))});
  check(known->value.size() > 0, "axis {} is out of range for {}", axis, x.info());
  return known->value.size() == 1 ? list : unsqueeze(list, from_to(1, std::ssize(known->value)));
}

Port standardize(const Port& x, const Port& axes, float epsilon) {
  // Compute in f32, because the squares would overflow 16-bit floats.
  const Port wide = size_of(x.type()) < 4 ? convert(x, ElementType::f32) : x;
  const op::Reduce mean{op::ReduceKind::mean, true};
  const Port centred = wide - make_node(mean, {wide, axes});
  const Port variance = make_node(mean, {centred * centred, axes});
  return convert(centred / unary(op::UnaryKind::sqrt, variance + epsilon), x.type());
}

Port local_response_norm(const Port& x, std::int64_t size, float alpha, float beta, float bias) {
  check(size > 0, "expected a positive size, found {}", size);
  const op::AvgPool pool{
      .window = {.kernel = {size, 1}, .pads_begin = {(size - 1) / 2, 0}, .pads_end = {size / 2, 0}},
      .count_padding = true};
  const Port mean = make_node(pool, {unsqueeze(reshape(x * x, {0, 0, -1}), {1})});
  return x / power(reshape_to(mean, {shape_of(x)}) * alpha + bias, beta);
}

Port depth_to_space(const Port& x, std::int64_t block, bool blocks_first) {
  const Blocks blocks(x, block, blocks_first);
  const Port batch = sizes_at(x, {0});
  const Port channels = sizes_at(x, {1}) / blocks.elements;
  const Port size = sizes_at(x, blocks.spatial);
  const Port cell = integers(Shape(blocks.spatial.size(), block));
  const Port split =
      reshape_to(x, {batch, blocks_first ? cell : channels, blocks_first ? channels : cell, size});
  Shape back(blocks.order.size());
  for (std::int64_t place = 0; const std::int64_t axis : blocks.order)
    back[static_cast<std::size_t>(axis)] = place++;
  return reshape_to(transpose(split, back), {batch, channels, size * block});
}

Port space_to_depth(const Port& x, std::int64_t block, bool blocks_first) {
  const Blocks blocks(x, block, blocks_first);
  Ports split{sizes_at(x, {0, 1})};
  for (const std::int64_t axis : blocks.spatial)
    split.insert(split.end(), {sizes_at(x, {axis}) / block, integers({block})});
  return reshape_to(
      transpose(reshape_to(x, split), blocks.order),
      {sizes_at(x, {0}), sizes_at(x, {1}) * blocks.elements, sizes_at(x, blocks.spatial) / block});
}

Port one_hot(const Port& indices, const Port& depth, std::int64_t axis) {
  const Port spread = unsqueeze(convert(indices, ElementType::i64), {axis});
  return equal(spread, along_axis(count_up(convert(depth, ElementType::i64)), spread, axis));
}

Port reverse_sequence(const Port& x, const Port& lengths, std::int64_t batch_axis, std::int64_t time_axis) {
  const Port step = along_axis(count_up(size_at(x, time_axis)), x, time_axis);
  const Port length = along_axis(convert(lengths, ElementType::i64), x, batch_axis);
  const Port source = select(less(step, length), length - step - 1, step);
  return make_node(op::GatherElements{time_axis}, {x, broadcast_to(source, shape_of(x))});
}

}  // namespace ocellus
