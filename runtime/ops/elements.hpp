// Element access for the reference implementations of ops, for tensors of any type and rank.
#pragma once

#include <algorithm>
#include <utility>

#include "ocellus/runtime/tensor.hpp"

namespace ocellus::op {

/// Calls `work(T{})` with the type that elements of `type` are computed in: float, double or a 64-bit
/// integer.
template <class Work>
void with_wide_type(ElementType type, const Work& work) {
  if (type == ElementType::f64) return work(double{});
  if (type == ElementType::u64) return work(std::uint64_t{});
  if (is_float(type)) return work(float{});
  work(std::int64_t{});
}

/// A tensor's elements as `T`: in place if it has that type, else in a copy.
template <class T>
class Elements {
 public:
  explicit Elements(const Tensor& tensor) : Elements(tensor, tensor.as(element_type_of<T>())) {}
  /// Wraps an output without converting its old contents. Call store() to copy what was written to the
  /// tensor.
  static Elements for_output(const Tensor& tensor) {
    constexpr ElementType type = element_type_of<T>();
    return {tensor, tensor.type() == type ? tensor : Tensor(type, tensor.shape())};
  }
  void store() const {
    if (original_.type() != converted_.type()) original_.copy_from(converted_);
  }

  T& operator[](std::int64_t index) const { return begin_[index]; }
  T* begin() const { return begin_; }
  T* end() const { return begin_ + size_; }
  std::int64_t size() const { return size_; }

 private:
  Elements(Tensor original, Tensor converted)
      : original_(std::move(original)),
        converted_(std::move(converted)),
        begin_(converted_.data<T>()),
        size_(std::ssize(converted_)) {}

  Tensor original_;
  Tensor converted_;
  T* begin_;
  std::int64_t size_;
};

/// A shape seen as [outer, length, inner]: the axes before one axis, that axis, and the axes after it.
struct Lines {
  Lines(const Shape& shape, std::size_t axis);

  /// The number of lines, which are the 1-D slices along the axis. A line's elements are `inner` apart.
  std::int64_t count() const { return outer * inner; }
  std::int64_t start(std::int64_t line) const { return line / inner * length * inner + line % inner; }

  std::int64_t outer = 1;
  std::int64_t length = 1;
  std::int64_t inner = 1;
};

/// Iterates over a shape one row at a time, and tracks an offset for each of several sets of strides.
/// Adjacent axes that are contiguous in every set are merged, so that rows are as long as possible.
class Rows {
 public:
  Rows(const Shape& shape, std::initializer_list<Shape> strides);

  bool done() const { return position_ >= count_; }
  void advance();
  std::int64_t length() const { return shape_.back(); }
  /// The row-major index of the row's first element.
  std::int64_t position() const { return position_; }
  std::int64_t offset(std::size_t set) const { return offsets_[set]; }
  std::int64_t step(std::size_t set) const { return strides_[set].back(); }

 private:
  Shape shape_;
  std::vector<Shape> strides_;
  Shape index_;
  Shape offsets_;
  std::int64_t position_ = 0;
  std::int64_t count_;
};

/// Steps `index` through `shape` in row-major order. Returns false when it wraps to zeros.
bool next_index(Shape& index, const Shape& shape);
/// The sizes of the axes from `begin` up to `end`, which defaults to the rank.
Shape sizes_of(const Shape& shape, std::size_t begin, std::size_t end = SIZE_MAX);
/// Strides that read a tensor of `shape` as if broadcast to `rank` axes.
Shape broadcast_strides(const Shape& shape, std::size_t rank);

/// Copies `count` elements between tensors of one type.
void copy_elements(const Tensor& source, std::int64_t from, const Tensor& target, std::int64_t to,
                   std::int64_t count = 1);
/// Fills `target`, seen as `shape`, with the elements of `source` that lie at `strides` from `offset`.
void copy_strided(const Tensor& source, std::int64_t offset, const Shape& strides, const Shape& shape,
                  const Tensor& target);
/// Broadcasts into a new tensor, or returns the same tensor if it already has that shape.
Tensor broadcast_to(const Tensor& tensor, const Shape& shape);
/// Gathers the positions `indices` along one axis. Position -1 gives the only element of `filler`.
Tensor take(const Tensor& tensor, std::size_t axis, const Shape& indices, const Tensor& filler = {});
/// The same for the elements at `in`, which `lines` describes. The result goes to `out`.
void take(ElementType type, const std::byte* in, const Lines& lines, std::span<const std::int64_t> indices,
          const std::byte* filler, std::byte* out);

/// Keeps the least `count` items, in order. A negative count keeps all.
template <class T>
void sort_first(std::vector<T>& items, std::int64_t count) {
  if (count >= 0 && count < std::ssize(items)) {
    // A heap is the faster way to find a few, and the slower way to find many.
    count < std::ssize(items) / 16 ? std::partial_sort(items.begin(), items.begin() + count, items.end())
                                   : std::nth_element(items.begin(), items.begin() + count, items.end());
    items.erase(items.begin() + count, items.end());
  }
  std::sort(items.begin(), items.end());
}

}  // namespace ocellus::op
