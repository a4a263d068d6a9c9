#include "runtime/ops/movement.hpp"

#include <algorithm>

#include "runtime/ops/elements.hpp"
#include "runtime/ops/rules.hpp"

namespace ocellus::op {
namespace {

std::vector<std::size_t> permutation(const Shape& order, std::size_t rank) {
  if (!order.empty()) return normalize_axes(order, rank);
  const Shape axes = all_axes(rank);
  return {axes.rbegin(), axes.rend()};
}

/// Calls `copy(part, offset in the part, offset in the whole, count)` for each contiguous run of elements.
template <class Copy>
void for_each_run(const Tensor& whole, Tensors parts, std::int64_t axis, const Copy& copy) {
  if (whole.size() == 0) return;
  const std::size_t index = normalize_axis(axis, whole.shape().size());
  const Lines lines(whole.shape(), index);
  std::int64_t start = 0;
  for (const Tensor& part : parts) {
    const std::int64_t run = part.shape()[index] * lines.inner;
    for (std::int64_t block = 0; block < lines.outer; ++block) {
      copy(part, block * run, block * lines.length * lines.inner + start, run);
    }
    start += run;
  }
}

Slice::Range range_of(std::int64_t size, std::int64_t start, std::int64_t stop, std::int64_t step) {
  check(step != 0, "a step cannot be 0");
  if (size == 0) return {};
  const std::int64_t last = step > 0 ? size : size - 1;
  start = std::clamp<std::int64_t>(start < 0 ? start + size : start, 0, last);
  stop = std::clamp<std::int64_t>(stop < 0 ? stop + size : stop, step > 0 ? 0 : -1, last);
  step = std::clamp(step, -size, size);
  const std::int64_t distance = step > 0 ? stop - start : start - stop;
  if (distance <= 0) return {};
  return {start, step, (distance - 1) / std::abs(step) + 1};
}

}  // namespace

std::vector<TensorInfo> Transpose::infer(Infos inputs) const {
  expect_inputs(inputs, 1);
  const PartialShape shape =
      order.empty() ? inputs[0].shape : expect_rank(inputs[0], order.size(), "the data");
  if (!shape.has_rank()) return {{inputs[0].type, shape}};
  std::vector<Dimension> sizes;
  for (const std::size_t axis : permutation(order, shape.rank())) sizes.push_back(shape[axis]);
  return {{inputs[0].type, sizes}};
}

void Transpose::evaluate(Tensors inputs, Tensors outputs) const {
  const Shape dense = strides_of(inputs[0].shape());
  Shape strides;
  for (const std::size_t axis : permutation(order, dense.size())) strides.push_back(dense[axis]);
  copy_strided(inputs[0], 0, strides, outputs[0].shape(), outputs[0]);
}

std::vector<TensorInfo> Concat::infer(Infos inputs) const {
  expect_inputs(inputs, 1, all_inputs);
  expect_same_type(inputs);
  PartialShape shape = PartialShape::dynamic();
  Dimension total = 0;
  for (const TensorInfo& input : inputs) {
    PartialShape others = input.shape;
    total = total + (others.has_rank() ? std::exchange(others[normalize_axis(axis, others.rank())], {})
                                       : Dimension());
    const std::optional<PartialShape> merged = shape.merge(others);
    if (!merged) fail("shapes {} and {} cannot be joined along axis {}", inputs[0].shape, input.shape, axis);
    shape = *merged;
  }
  if (shape.has_rank()) shape[normalize_axis(axis, shape.rank())] = total;
  return {{inputs[0].type, shape}};
}

void Concat::evaluate(Tensors inputs, Tensors outputs) const {
  for_each_run(outputs[0], inputs, axis, [&](const Tensor& part, auto in_part, auto in_whole, auto count) {
    copy_elements(part, in_part, outputs[0], in_whole, count);
  });
}

void Split::fields(Fields& field) {
  field("axis", axis);
  field("parts", parts);
}

std::vector<TensorInfo> Split::infer(Infos inputs) const {
  constexpr std::int64_t max_parts = 1 << 16;
  expect_inputs(inputs, 1, 2);
  check(parts >= 1 && parts <= max_parts, "expected 1 to {} parts, found {}", max_parts, parts);
  const PartialShape& shape = inputs[0].shape;
  std::vector<TensorInfo> outputs(static_cast<std::size_t>(parts), {inputs[0].type, shape});
  if (!shape.has_rank()) return outputs;
  const std::size_t index = normalize_axis(axis, shape.rank());
  Entries sizes(outputs.size());
  if (inputs.size() > 1) {
    sizes = entries_of(inputs[1], "the sizes").value_or(sizes);
    check(sizes.size() == outputs.size(), "expected {} sizes, found {}", parts, sizes.size());
  } else if (shape[index].is_static()) {
    const std::int64_t whole = shape[index].size();
    const std::int64_t each = whole / parts + (whole % parts != 0 ? 1 : 0);
    for (std::int64_t left = whole; std::optional<std::int64_t> & size : sizes)
      left -= size.emplace(std::min(each, left));
  }
  // One size may be -1, which means the remainder of the axis.
  const auto open = std::ranges::find(sizes, -1);
  Dimension total = 0;
  for (auto size = sizes.begin(); size != sizes.end(); ++size) {
    check(size == open || size->value_or(0) >= 0, "a part cannot have size {}", size->value_or(0));
    if (size != open) total = total + size->value_or(-1);
  }
  if (open != sizes.end() && total.is_static() && shape[index].is_static()) {
    total = total + open->emplace(std::max<std::int64_t>(shape[index].size() - total.size(), 0));
  }
  check(total.compatible(shape[index]), "the parts add up to {}, but axis {} of {} is split", total, axis,
        shape);
  for (std::size_t i = 0; i < outputs.size(); ++i) outputs[i].shape[index] = sizes[i].value_or(-1);
  return outputs;
}

void Split::evaluate(Tensors inputs, Tensors outputs) const {
  for_each_run(inputs[0], outputs, axis, [&](const Tensor& part, auto in_part, auto in_whole, auto count) {
    copy_elements(inputs[0], in_whole, part, in_part, count);
  });
}

std::vector<TensorInfo> Slice::infer(Infos inputs) {
  expect_inputs(inputs, 4, 5);
  PartialShape shape = inputs[0].shape;
  const std::optional<Entries> starts = entries_of(inputs[1], "the starts");
  const std::optional<Entries> stops = entries_of(inputs[2], "the stops");
  const std::optional<Entries> steps = entries_of(inputs[3], "the steps");
  std::optional<Shape> axes = inputs.size() > 4 ? list_of(inputs[4], "the axes") : std::nullopt;
  if (inputs.size() == 4 && starts) axes = all_axes(starts->size());
  if (!shape.has_rank()) return {{inputs[0].type, shape}};
  if (!axes) return {{inputs[0].type, PartialShape::dynamic(shape.rank())}};
  const auto entry = [&](const std::optional<Entries>& list, std::size_t i) {
    check(!list || list->size() == axes->size(),
          "expected a start, a stop and a step for each of the axes {}", *axes);
    return list ? (*list)[i] : std::nullopt;
  };
  for (std::size_t i = 0; const std::size_t axis : normalize_axes(*axes, shape.rank())) {
    const auto start = entry(starts, i);
    const auto stop = entry(stops, i);
    const auto step = entry(steps, i++);
    const bool known = start && stop && step && shape[axis].is_static();
    shape[axis] = known ? range_of(shape[axis].size(), *start, *stop, *step).count : -1;
  }
  return {{inputs[0].type, shape}};
}

std::vector<Slice::Range> Slice::ranges(const Shape& shape, Tensors bounds) {
  std::vector<Range> ranges;
  for (const std::int64_t size : shape) ranges.push_back({.count = size});
  const Elements<std::int64_t> starts(bounds[0]);
  const Elements<std::int64_t> stops(bounds[1]);
  const Elements<std::int64_t> steps(bounds[2]);
  const Shape axes = bounds.size() > 3 ? bounds[3].to_vector<std::int64_t>() : all_axes(bounds[0].size());
  for (std::int64_t i = 0; const std::size_t axis : normalize_axes(axes, shape.size())) {
    ranges[axis] = range_of(shape[axis], starts[i], stops[i], steps[i]);
    ++i;
  }
  return ranges;
}

void Slice::evaluate(Tensors inputs, Tensors outputs) {
  Shape strides = strides_of(inputs[0].shape());
  std::int64_t offset = 0;
  for (auto stride = strides.begin(); const Range& range : ranges(inputs[0].shape(), inputs.subspan(1))) {
    offset += range.start * *stride;
    *stride++ *= range.step;
  }
  copy_strided(inputs[0], offset, strides, outputs[0].shape(), outputs[0]);
}

std::vector<TensorInfo> Broadcast::infer(Infos inputs) {
  expect_inputs(inputs, 2);
  const std::optional<Entries> entries = entries_of(inputs[1], "the shape");
  if (!entries) return {{inputs[0].type, PartialShape::dynamic()}};
  std::vector<Dimension> sizes;
  for (const std::optional<std::int64_t>& size : *entries) {
    check(size.value_or(0) >= 0, "size {} is negative", size.value_or(0));
    sizes.emplace_back(size.value_or(-1));
  }
  return {{inputs[0].type, broadcast(inputs[0].shape, sizes)}};
}

void Broadcast::evaluate(Tensors inputs, Tensors outputs) {
  const Shape& shape = outputs[0].shape();
  copy_strided(inputs[0], 0, broadcast_strides(inputs[0].shape(), shape.size()), shape, outputs[0]);
}

std::vector<TensorInfo> Tile::infer(Infos inputs) {
  expect_inputs(inputs, 2);
  const std::optional<Entries> repeats = entries_of(inputs[1], "the repeats");
  if (!repeats) return {{inputs[0].type, PartialShape::dynamic()}};
  PartialShape shape = expect_rank(inputs[0], repeats->size(), "the data");
  for (std::size_t axis = 0; const std::optional<std::int64_t>& count : *repeats) {
    check(count.value_or(0) >= 0, "an axis cannot be repeated {} times", count.value_or(0));
    shape[axis] = shape[axis] * count.value_or(-1);
    ++axis;
  }
  return {{inputs[0].type, shape}};
}

// Treats each axis as two: the repeats, with a stride of 0, and the input's own axis.
void Tile::evaluate(Tensors inputs, Tensors outputs) {
  if (outputs[0].size() == 0) return;
  const Shape& sizes = inputs[0].shape();
  const Shape dense = strides_of(sizes);
  Shape shape;
  Shape strides;
  for (std::size_t axis = 0; axis < sizes.size(); ++axis) {
    shape.insert(shape.end(), {outputs[0].shape()[axis] / sizes[axis], sizes[axis]});
    strides.insert(strides.end(), {0, dense[axis]});
  }
  copy_strided(inputs[0], 0, strides, shape, outputs[0]);
}

std::vector<TensorInfo> Pad::infer(Infos inputs) {
  expect_inputs(inputs, 3, 4);
  if (inputs.size() > 3) expect_single(inputs[3], "the padding");
  const std::optional<Entries> before = entries_of(inputs[1], "the amounts before");
  const std::optional<Entries> after = entries_of(inputs[2], "the amounts after");
  PartialShape shape = inputs[0].shape;
  if (!before || !after)
    return {{inputs[0].type, shape.has_rank() ? PartialShape::dynamic(shape.rank()) : shape}};
  check(before->size() == after->size(), "found {} amounts before, but {} after", before->size(),
        after->size());
  shape = expect_rank(inputs[0], before->size(), "the data");
  for (std::size_t axis = 0; axis < shape.rank(); ++axis) {
    const std::optional<std::int64_t> first = (*before)[axis];
    const std::optional<std::int64_t> last = (*after)[axis];
    if (!first || !last || !shape[axis].is_static()) {
      shape[axis] = Dimension::dynamic();
      continue;
    }
    const std::int64_t size = shape[axis].size();
    const std::int64_t padded = checked_sum(checked_sum(size, *first), *last);
    check(padded >= 0, "padding by {} and {} cuts more than axis {} of {} has", *first, *last, axis,
          inputs[0].shape);
    shape[axis] = padded;
  }
  return {{inputs[0].type, shape}};
}

std::int64_t Pad::source(std::int64_t at, std::int64_t size) const {
  using enum Mode;
  if (at >= 0 && at < size) return at;
  if (mode == constant) return -1;
  check(size > 0, "an empty axis can only be padded with a constant");
  if (mode == edge || size == 1) return at < 0 ? 0 : size - 1;
  const std::int64_t period = mode == wrap ? size : 2 * size - (mode == reflect ? 2 : 0);
  const std::int64_t phase = (at % period + period) % period;
  if (phase < size) return phase;
  return period - phase - (mode == symmetric ? 1 : 0);
}

void Pad::evaluate(Tensors inputs, Tensors outputs) const {
  if (outputs[0].size() == 0) return;
  const Shape before = inputs[1].to_vector<std::int64_t>();
  const Shape after = inputs[2].to_vector<std::int64_t>();
  const Tensor filler = inputs.size() > 3 ? inputs[3].as(inputs[0].type()) : Tensor(inputs[0].type(), {});
  Tensor padded = inputs[0];
  for (std::size_t axis = before.size(); axis-- > 0;) {
    const std::int64_t size = padded.shape()[axis];
    if (before[axis] == 0 && after[axis] == 0) continue;
    Shape sources;
    // Crop for negative padding first, so that the removed elements are not mirrored or wrapped back in.
    const std::int64_t first = -std::clamp<std::int64_t>(before[axis], -size, 0);
    const std::int64_t kept =
        std::max<std::int64_t>(size - first + std::clamp<std::int64_t>(after[axis], -size, 0), 0);
    for (std::int64_t at = 0; at < outputs[0].shape()[axis]; ++at) {
      const std::int64_t index = source(at - std::max<std::int64_t>(before[axis], 0), kept);
      sources.push_back(index < 0 ? index : first + index);
    }
    padded = take(padded, axis, sources, filler);
  }
  outputs[0].copy_from(padded);
}

}  // namespace ocellus::op
