#include "ocellus/runtime/host_array.hpp"

#include <cstring>

#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

bool is_row_major(const HostArray& array) {
  if (array.strides.empty() || element_count(array.shape) == 0) return true;
  const Shape dense = strides_of(array.shape);
  const auto element = static_cast<std::int64_t>(size_of(array.type));
  for (std::size_t axis = 0; axis < dense.size(); ++axis) {
    if (array.shape[axis] > 1 && array.strides[axis] != dense[axis] * element) return false;
  }
  return true;
}

Tensor gather_elements(const HostArray& array) {
  Tensor dense(array.type, array.shape);
  const std::size_t element = size_of(array.type);
  const auto* source = static_cast<const std::byte*>(array.data);
  Shape position(array.shape.size());
  std::int64_t offset = 0;
  for (std::size_t i = 0; i < dense.size(); ++i) {
    std::memcpy(dense.bytes() + i * element, source + offset, element);
    for (std::size_t axis = position.size(); axis-- > 0;) {
      offset += array.strides[axis];
      if (++position[axis] < array.shape[axis]) break;
      offset -= array.strides[axis] * position[axis];
      position[axis] = 0;
    }
  }
  return dense;
}

}  // namespace

Tensor to_tensor(const HostArray& array, ElementType type) {
  check(array.strides.empty() || array.strides.size() == array.shape.size(),
        "an array of shape {} has {} strides", array.shape, array.strides.size());
  const Tensor shared(array.type, array.shape, array.data, array.owner);
  return (is_row_major(array) ? shared : gather_elements(array)).as(type);
}

}  // namespace ocellus
