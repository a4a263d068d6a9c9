#include "runtime/ops/rules.hpp"

#include <algorithm>
#include <numeric>

namespace ocellus::op {

void expect_same_type(Infos inputs) {
  for (const TensorInfo& input : inputs) {
    check(input.type == inputs[0].type, "the inputs must have one type, but are {} and {}", inputs[0], input);
  }
}

void expect_float(const TensorInfo& input, std::string_view what) {
  check(is_float(input.type), "expected floats as {}, found {}", what, input);
}

void expect_integer(const TensorInfo& input, std::string_view what) {
  check(is_integer(input.type), "expected integers as {}, found {}", what, input);
}

void expect_single(const TensorInfo& input, std::string_view what) {
  check(!input.shape.has_rank() ||
            std::ranges::all_of(input.shape.dimensions(), [](Dimension size) { return size.compatible(1); }),
        "expected one value as {}, found {}", what, input);
}

PartialShape expect_shape(const TensorInfo& input, const PartialShape& shape, std::string_view what) {
  std::optional<PartialShape> merged = input.shape.merge(shape);
  if (!merged) fail("expected shape {} for {}, found {}", shape, what, input.shape);
  return std::move(*merged);
}

PartialShape expect_rank(const TensorInfo& input, std::size_t rank, std::string_view what) {
  return expect_shape(input, PartialShape::dynamic(rank), what);
}

std::optional<Entries> entries_of(const TensorInfo& input, std::string_view what) {
  expect_integer(input, what);
  check(!input.shape.has_rank() || input.shape.rank() <= 1, "expected a list as {}, found {}", what, input);
  // The limit allows for the longest valid list, which is a Split's sizes.
  check(!input.value || input.value.size() <= 1U << 16U, "{} is too long for {}", input, what);
  return input.integers();
}

std::optional<Shape> list_of(const TensorInfo& input, std::string_view what) {
  const std::optional<Entries> entries = entries_of(input, what);
  if (!entries) return std::nullopt;
  Shape list;
  for (const std::optional<std::int64_t>& entry : *entries) {
    if (!entry) return std::nullopt;
    list.push_back(*entry);
  }
  return list;
}

void set_entries(TensorInfo& output, const Entries& entries) {
  Shape known;
  for (const std::optional<std::int64_t>& entry : entries) {
    if (entry) known.push_back(*entry);
  }
  if (known.size() < entries.size()) {
    output.partial_value = entries;
    return;
  }
  output.value = Tensor(output.type, output.shape.to_shape());
  output.value.assign(known);
}

std::vector<std::size_t> normalize_axes(const Shape& axes, std::size_t rank) {
  std::vector<std::size_t> indices;
  std::vector<bool> seen(rank);
  for (const std::int64_t axis : axes) {
    indices.push_back(normalize_axis(axis, rank));
    check(!seen[indices.back()], "axes {} name an axis twice", axes);
    seen[indices.back()] = true;
  }
  return indices;
}

Shape all_axes(std::size_t rank) {
  Shape axes(rank);
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

std::vector<Dimension> dimensions_of(const PartialShape& shape, std::size_t begin, std::size_t end) {
  std::vector<Dimension> part;
  for (std::size_t axis = begin; axis < std::min(end, shape.rank()); ++axis) part.push_back(shape[axis]);
  return part;
}

PartialShape joined(std::initializer_list<std::vector<Dimension>> parts) {
  std::vector<Dimension> all;
  for (const std::vector<Dimension>& part : parts) std::ranges::copy(part, std::back_inserter(all));
  return all;
}

std::int64_t checked_sum(std::int64_t a, std::int64_t b) {
  std::int64_t sum = 0;
  check(!__builtin_add_overflow(a, b, &sum), "size {} + {} overflows", a, b);
  return sum;
}

std::int64_t checked_product(std::int64_t a, std::int64_t b) {
  std::int64_t product = 0;
  check(!__builtin_mul_overflow(a, b, &product), "size {} x {} overflows", a, b);
  return product;
}

}  // namespace ocellus::op
