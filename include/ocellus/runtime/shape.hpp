#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <vector>

#include "ocellus/api.h"

namespace OCELLUS_API ocellus {

using Shape = std::vector<std::int64_t>;

/// The product of the sizes. A negative size or an overflow is an error.
std::int64_t element_count(const Shape& shape);
/// Row-major strides, in elements.
Shape strides_of(const Shape& shape);
/// An axis counted from either end, as an index. Out of range is an error.
std::size_t normalize_axis(std::int64_t axis, std::size_t rank);
/// As {1,3}.
std::string to_string(const Shape& shape);

/// The size of an axis, which may be unknown. Arithmetic on an unknown size gives an unknown size; overflow
/// and a negative result are errors.
class Dimension {
 public:
  Dimension() = default;
  /// -1 means unknown.
  Dimension(std::int64_t size);
  static Dimension dynamic() { return {}; }

  bool is_static() const { return size_ >= 0; }
  /// An error when unknown.
  std::int64_t size() const;
  bool compatible(Dimension other) const { return !is_static() || !other.is_static() || *this == other; }
  bool operator==(const Dimension&) const = default;

 private:
  std::int64_t size_ = -1;
};

Dimension operator+(Dimension a, Dimension b);
Dimension operator*(Dimension a, Dimension b);
std::string to_string(Dimension dimension);

/// A shape whose sizes, or even rank, may be unknown. The default is a scalar.
class PartialShape {
 public:
  PartialShape() = default;
  PartialShape(std::initializer_list<Dimension> dimensions) : dimensions_(dimensions) {}
  PartialShape(std::vector<Dimension> dimensions) : dimensions_(std::move(dimensions)) {}
  PartialShape(const Shape& shape) : dimensions_(shape.begin(), shape.end()) {}
  /// Unknown rank.
  static PartialShape dynamic();
  static PartialShape dynamic(std::size_t rank) { return std::vector<Dimension>(rank); }

  bool has_rank() const { return has_rank_; }
  bool is_static() const;
  /// These are errors while the rank, or for to_shape() any size, is unknown.
  std::size_t rank() const { return dimensions().size(); }
  const std::vector<Dimension>& dimensions() const;
  Dimension operator[](std::size_t axis) const;
  Dimension& operator[](std::size_t axis);
  Shape to_shape() const;

  /// Whether some shape fits both.
  bool compatible(const PartialShape& other) const { return merge(other).has_value(); }
  /// All that either knows; nothing if they contradict each other.
  std::optional<PartialShape> merge(const PartialShape& other) const;
  /// Only what both agree on.
  PartialShape relax(const PartialShape& other) const;
  bool operator==(const PartialShape&) const = default;

 private:
  std::vector<Dimension> dimensions_;
  bool has_rank_ = true;
};

/// NumPy broadcasting. Shapes that disagree are an error.
PartialShape broadcast(const PartialShape& a, const PartialShape& b);
/// As {?,2}, or {...} when the rank is unknown.
std::string to_string(const PartialShape& shape);

}  // namespace ocellus
