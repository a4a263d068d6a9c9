#pragma once

#include <memory>
#include <span>
#include <vector>

#include "ocellus/runtime/element_type.hpp"
#include "ocellus/runtime/shape.hpp"

namespace OCELLUS_API ocellus {

/// A handle to a dense row-major array. Copies of a handle share the elements and the shape. As with a
/// pointer, a const handle still allows the elements to be changed. The default handle is null.
class Tensor {
 public:
  static constexpr std::size_t max_bytes = std::size_t{1} << 32U;

  Tensor() = default;
  /// Allocates a tensor that is filled with zeros.
  Tensor(ElementType type, Shape shape);
  Tensor(std::string_view type, Shape shape) : Tensor(parse_element_type(type), std::move(shape)) {}
  /// Wraps the caller's memory, which must outlive the tensor unless `owner` keeps it alive.
  Tensor(ElementType type, Shape shape, void* data, std::shared_ptr<const void> owner = {});

  /// A copy of `values`.
  template <class T>
  static Tensor of(Shape shape, const std::vector<T>& values) {
    Tensor tensor(element_type_of<T>(), std::move(shape));
    tensor.assign(values);
    return tensor;
  }
  template <class T>
  static Tensor scalar(T value) {
    return of<T>({}, {value});
  }

  explicit operator bool() const { return state_ != nullptr; }
  ElementType type() const;
  const Shape& shape() const;
  std::size_t size() const;
  std::size_t byte_size() const { return size() * size_of(type()); }
  std::byte* bytes() const;

  /// The elements, with no copy. Throws if `T` is not the element type.
  template <class T>
  std::span<T> values() const {
    return {static_cast<T*>(data_as(element_type_of<T>())), size()};
  }
  template <class T>
  T* data() const {
    return values<T>().data();
  }
  /// The elements, converted to `T`.
  template <class T>
  std::vector<T> to_vector() const {
    std::vector<T> result(size());
    convert_elements(bytes(), type(), result.data(), element_type_of<T>(), size());
    return result;
  }
  /// The only element, converted to `T`.
  template <class T>
  T item() const {
    T value{};
    expect_size(1);
    convert_elements(bytes(), type(), &value, element_type_of<T>(), 1);
    return value;
  }
  /// Overwrites all the elements, converting from `T`.
  template <class T>
  void assign(const std::vector<T>& values) const {
    expect_size(values.size());
    if constexpr (std::is_same_v<T, bool>) {
      assign(std::vector<std::uint8_t>(values.begin(), values.end()));
    } else {
      convert_elements(values.data(), element_type_of<T>(), bytes(), type(), size());
    }
  }

  /// Changes the shape for every copy of the handle. The elements are kept unless the tensor has to grow,
  /// which wrapped memory cannot.
  void set_shape(const Shape& shape) const;
  /// Copies the shape and the elements of `source`, converted to this tensor's type.
  void copy_from(const Tensor& source) const;
  Tensor clone() const;
  /// This tensor if it has that type, else a converted copy.
  Tensor as(ElementType type) const;
  /// A view of the same elements with another shape.
  Tensor reshaped(Shape shape) const;
  /// Whether the type, the shape and every byte are equal.
  bool operator==(const Tensor& other) const;

 private:
  friend struct TensorResidency;  // Internal: access to elements that are in a device's memory.
  struct State;
  State& state() const;
  void* data_as(ElementType type) const;
  void expect_size(std::size_t count) const;

  std::shared_ptr<State> state_;
};

/// The size in bytes of a tensor of this type and shape. Throws if it exceeds Tensor::max_bytes.
std::size_t byte_size(ElementType type, const Shape& shape);
/// For example: f32{1,3}.
std::string to_string(const Tensor& tensor);

}  // namespace ocellus
