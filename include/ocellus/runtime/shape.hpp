// Static shapes, and shapes with dynamic dimensions.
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
/// Converts an axis, which counts from the end if it is negative, to an index. Throws if it is out of range.
std::size_t normalize_axis(std::int64_t axis, std::size_t rank);
/// For example: {1,3}.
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
  /// Throws if the size is unknown.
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
  /// These throw if the rank is unknown. to_shape() also throws if any dimension is dynamic.
  std::size_t rank() const { return dimensions().size(); }
  const std::vector<Dimension>& dimensions() const;
  Dimension operator[](std::size_t axis) const;
  Dimension& operator[](std::size_t axis);
  Shape to_shape() const;

  /// Whether some shape fits both.
  bool compatible(const PartialShape& other) const { return merge(other).has_value(); }
  /// The most specific shape that combines what both know, or nullopt if they contradict each other.
  std::optional<PartialShape> merge(const PartialShape& other) const;
  /// The most specific shape that covers both: a dimension on which they differ becomes dynamic.
  PartialShape relax(const PartialShape& other) const;
  bool operator==(const PartialShape&) const = default;

 private:
  std::vector<Dimension> dimensions_;
  bool has_rank_ = true;
};

/// NumPy broadcasting. Shapes that disagree are an error.
PartialShape broadcast(const PartialShape& a, const PartialShape& b);
/// For example: {?,2}, or {...} when the rank is unknown.
std::string to_string(const PartialShape& shape);

}  // namespace ocellus
