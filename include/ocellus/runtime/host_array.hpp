// Arrays in an application's memory, as inputs to a model.
#pragma once

#include "ocellus/runtime/tensor.hpp"

namespace OCELLUS_API ocellus {

/// An application's array of any type and strides, such as NumPy's.
struct HostArray {
  ElementType type = ElementType::f32;
  Shape shape;
  void* data = nullptr;
  /// The strides in bytes. Empty means contiguous and row-major.
  std::vector<std::int64_t> strides;
  /// Keeps the elements alive while a tensor shares them.
  std::shared_ptr<const void> owner;

  template <class T>
  static HostArray scalar(T value) {
    auto held = std::make_shared<T>(value);
    return {element_type_of<T>(), {}, held.get(), {}, held};
  }
};

enum class Sharing : std::uint8_t {
  /// The elements are converted into the request's own tensor.
  copy,
  /// A row-major array of the right type is used in place, so later writes are seen; any other is copied.
  share,
};

/// Returns a tensor that shares the array's memory if it is row-major and of that type, and otherwise a
/// converted copy.
Tensor to_tensor(const HostArray& array, ElementType type);

}  // namespace ocellus
