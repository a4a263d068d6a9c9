#include "runtime/ops/elements.hpp"

#include <algorithm>
#include <cstring>

namespace ocellus::op {
namespace {

/// Calls `work(size)` with the size of an element as a constant, so that copying one is a single move.
template <class Work>
void with_element_size(ElementType type, const Work& work) {
  switch (size_of(type)) {
    case 1: return work(std::integral_constant<std::int64_t, 1>{});
    case 2: return work(std::integral_constant<std::int64_t, 2>{});
    case 4: return work(std::integral_constant<std::int64_t, 4>{});
    default: return work(std::integral_constant<std::int64_t, 8>{});
  }
}

template <std::int64_t Size>
void copy_run(const std::byte* source, std::int64_t step, std::int64_t count, std::byte* target) {
  if (step == 1 && count > 1) {
    std::memcpy(target, source, static_cast<std::size_t>(count * Size));
    return;
  }
  for (std::int64_t i = 0; i < count; ++i) std::memcpy(target + i * Size, source + i * step * Size, Size);
}

}  // namespace

Lines::Lines(const Shape& shape, std::size_t axis)
    : outer(element_count(sizes_of(shape, 0, axis))),
      length(shape[axis]),
      inner(element_count(sizes_of(shape, axis + 1))) {}

Rows::Rows(const Shape& shape, std::initializer_list<Shape> strides)
    : shape_{1}, strides_(strides.size(), Shape{0}), offsets_(strides.size()), count_(element_count(shape)) {
  for (std::size_t axis = 0; axis < shape.size() && count_ > 0; ++axis) {
    if (shape[axis] == 1) continue;
    const bool continues = std::ranges::equal(strides_, strides, [&](const Shape& kept, const Shape& given) {
      return kept.back() == given[axis] * shape[axis];
    });
    if (!continues) shape_.push_back(1);
    shape_.back() *= shape[axis];
    for (auto kept = strides_.begin(); const Shape& given : strides) {
      kept->resize(shape_.size());
      (kept++)->back() = given[axis];
    }
  }
  index_.resize(shape_.size() - 1);
}

void Rows::advance() {
  position_ += length();
  for (std::size_t axis = index_.size(); axis-- > 0;) {
    const bool wraps = index_[axis] + 1 == shape_[axis];
    const std::int64_t move = wraps ? -index_[axis] : 1;
    index_[axis] += move;
    for (std::size_t set = 0; set < offsets_.size(); ++set) offsets_[set] += move * strides_[set][axis];
    if (!wraps) return;
  }
}

bool next_index(Shape& index, const Shape& shape) {
  for (std::size_t axis = index.size(); axis-- > 0;) {
    if (++index[axis] < shape[axis]) return true;
    index[axis] = 0;
  }
  return false;
}

Shape sizes_of(const Shape& shape, std::size_t begin, std::size_t end) {
  const auto at = [&](std::size_t axis) {
    return shape.begin() + static_cast<std::ptrdiff_t>(std::min(axis, shape.size()));
  };
  return {at(begin), at(end)};
}

Shape broadcast_strides(const Shape& shape, std::size_t rank) {
  const Shape dense = strides_of(shape);
  Shape strides(rank - shape.size(), 0);
  for (std::size_t axis = 0; axis < shape.size(); ++axis)
    strides.push_back(shape[axis] == 1 ? 0 : dense[axis]);
  return strides;
}

void copy_elements(const Tensor& source, std::int64_t from, const Tensor& target, std::int64_t to,
                   std::int64_t count) {
  if (count == 0) return;
  const auto size = static_cast<std::int64_t>(size_of(source.type()));
  std::memmove(target.bytes() + to * size, source.bytes() + from * size,
               static_cast<std::size_t>(count * size));
}

void copy_strided(const Tensor& source, std::int64_t offset, const Shape& strides, const Shape& shape,
                  const Tensor& target) {
  const std::byte* in = source.bytes();
  std::byte* out = target.bytes();
  with_element_size(source.type(), [&](auto size) {
    for (Rows rows(shape, {strides}); !rows.done(); rows.advance()) {
      copy_run<size>(in + (offset + rows.offset(0)) * size, rows.step(0), rows.length(),
                     out + rows.position() * size);
    }
  });
}

Tensor broadcast_to(const Tensor& tensor, const Shape& shape) {
  if (tensor.shape() == shape) return tensor;
  Tensor result(tensor.type(), shape);
  copy_strided(tensor, 0, broadcast_strides(tensor.shape(), shape.size()), shape, result);
  return result;
}

Tensor take(const Tensor& tensor, std::size_t axis, const Shape& indices, const Tensor& filler) {
  Shape shape = tensor.shape();
  shape[axis] = std::ssize(indices);
  Tensor result(tensor.type(), shape);
  if (result.size() == 0) return result;
  take(tensor.type(), tensor.bytes(), {tensor.shape(), axis}, indices, filler ? filler.bytes() : nullptr,
       result.bytes());
  return result;
}

void take(ElementType type, const std::byte* in, const Lines& lines, std::span<const std::int64_t> indices,
          const std::byte* filler, std::byte* out) {
  // The lambda has its own copies, which a store through `out` cannot change, so they stay in registers.
  with_element_size(type, [=](auto size) {
    const auto [outer, length, inner] = lines;
    std::byte* to = out;
    for (std::int64_t block = 0; block < outer; ++block) {
      for (const std::int64_t index : indices) {
        if (index < 0) {
          copy_run<size>(filler, 0, inner, to);
        } else {
          copy_run<size>(in + (block * length + index) * inner * size, 1, inner, to);
        }
        to += inner * size;
      }
    }
  });
}

}  // namespace ocellus::op
