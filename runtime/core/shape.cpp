#include "ocellus/runtime/shape.hpp"

#include <algorithm>

#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

template <class Sizes>
std::string in_braces(const Sizes& sizes) {
  std::string text = "{";
  for (const auto& size : sizes) text += message("{}{}", text.size() > 1 ? "," : "", size);
  return text + "}";
}

}  // namespace

std::int64_t element_count(const Shape& shape) {
  // Zero dimensions are skipped in the overflow check's product, so that the strides of an empty tensor
  // cannot overflow either.
  std::int64_t count = 1;
  bool empty = false;
  for (const std::int64_t size : shape) {
    check(size >= 0, "shape {} has a negative size", shape);
    empty |= size == 0;
    check(size == 0 || !__builtin_mul_overflow(count, size, &count), "shape {} overflows", shape);
  }
  return empty ? 0 : count;
}

Shape strides_of(const Shape& shape) {
  Shape strides(shape.size(), 1);
  for (std::size_t axis = shape.size(); axis > 1; --axis)
    strides[axis - 2] = strides[axis - 1] * shape[axis - 1];
  return strides;
}

std::size_t normalize_axis(std::int64_t axis, std::size_t rank) {
  const auto limit = static_cast<std::int64_t>(rank);
  check(axis >= -limit && axis < limit, "axis {} is out of range for rank {}", axis, rank);
  return static_cast<std::size_t>(axis < 0 ? axis + limit : axis);
}

std::string to_string(const Shape& shape) { return in_braces(shape); }

Dimension::Dimension(std::int64_t size) : size_(size) { check(size >= -1, "size {} is negative", size); }

std::int64_t Dimension::size() const {
  check(is_static(), "the size of a dynamic dimension is not known");
  return size_;
}

Dimension operator+(Dimension a, Dimension b) {
  if (!a.is_static() || !b.is_static()) return {};
  std::int64_t sum = 0;
  check(!__builtin_add_overflow(a.size(), b.size(), &sum), "size {} + {} overflows", a, b);
  return sum;
}

Dimension operator*(Dimension a, Dimension b) {
  if (a == 0 || b == 0) return 0;
  if (!a.is_static() || !b.is_static()) return {};
  std::int64_t product = 0;
  check(!__builtin_mul_overflow(a.size(), b.size(), &product), "size {} x {} overflows", a, b);
  return product;
}

std::string to_string(Dimension dimension) {
  return dimension.is_static() ? std::to_string(dimension.size()) : "?";
}

PartialShape PartialShape::dynamic() {
  PartialShape shape;
  shape.has_rank_ = false;
  return shape;
}

bool PartialShape::is_static() const {
  return has_rank_ && std::ranges::all_of(dimensions_, &Dimension::is_static);
}

const std::vector<Dimension>& PartialShape::dimensions() const {
  check(has_rank_, "the rank of the shape is not known");
  return dimensions_;
}

Dimension PartialShape::operator[](std::size_t axis) const {
  check(axis < rank(), "shape {} has no axis {}", *this, axis);
  return dimensions_[axis];
}

Dimension& PartialShape::operator[](std::size_t axis) {
  check(axis < rank(), "shape {} has no axis {}", *this, axis);
  return dimensions_[axis];
}

Shape PartialShape::to_shape() const {
  check(is_static(), "shape {} is dynamic", *this);
  Shape shape(dimensions_.size());
  std::ranges::transform(dimensions_, shape.begin(), &Dimension::size);
  return shape;
}

std::optional<PartialShape> PartialShape::merge(const PartialShape& other) const {
  if (!has_rank_) return other;
  if (!other.has_rank_) return *this;
  if (rank() != other.rank()) return std::nullopt;
  PartialShape merged = *this;
  for (std::size_t axis = 0; axis < rank(); ++axis) {
    if (!merged[axis].compatible(other[axis])) return std::nullopt;
    if (other[axis].is_static()) merged[axis] = other[axis];
  }
  return merged;
}

PartialShape PartialShape::relax(const PartialShape& other) const {
  if (!has_rank_ || !other.has_rank_ || rank() != other.rank()) return dynamic();
  PartialShape relaxed = *this;
  for (std::size_t axis = 0; axis < rank(); ++axis) {
    if (relaxed[axis] != other[axis]) relaxed[axis] = Dimension::dynamic();
  }
  return relaxed;
}

PartialShape broadcast(const PartialShape& a, const PartialShape& b) {
  if (!a.has_rank() || !b.has_rank()) return PartialShape::dynamic();
  const PartialShape& shorter = a.rank() < b.rank() ? a : b;
  PartialShape result = a.rank() < b.rank() ? b : a;
  const std::size_t lead = result.rank() - shorter.rank();
  for (std::size_t axis = 0; axis < shorter.rank(); ++axis) {
    Dimension& size = result[lead + axis];
    const Dimension other = shorter[axis];
    if (other == 1) continue;
    check(size == 1 || size.compatible(other), "the operands' shapes {} and {} disagree", a, b);
    if (size == 1 || other.is_static()) size = other;
  }
  return result;
}

std::string to_string(const PartialShape& shape) {
  return shape.has_rank() ? in_braces(shape.dimensions()) : "{...}";
}

}  // namespace ocellus
