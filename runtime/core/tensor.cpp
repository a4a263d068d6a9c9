#include "ocellus/runtime/tensor.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "runtime/core/check.hpp"
#include "runtime/core/device_tensor.hpp"

namespace ocellus {

struct TensorResidency {  // Where a tensor's elements are: in host memory or on a device.
  static TensorResidency& of(const Tensor& tensor);

  bool is_device_tensor = false;
  std::shared_ptr<const DeviceStorage> storage;
};

struct Tensor::State {
  static constexpr std::size_t cache_line = 64;
  static constexpr std::size_t huge_page = std::size_t{1} << 21U;

  ElementType type;
  Shape shape;
  std::size_t size = 0;
  std::byte* data = nullptr;
  std::size_t capacity = 0;
  std::shared_ptr<const void> owner;
  bool wrapped = false;  ///< True if the memory was supplied by the caller, and so cannot grow.
  TensorResidency residency;

  // calloc leaves the pages of a large block untouched until they are used.
  void allocate(std::size_t bytes) {
    const std::size_t alignment = bytes >= huge_page ? huge_page : cache_line;
    std::size_t space = bytes + alignment;
    void* block = std::calloc(space, 1);
    check(block != nullptr, "out of memory for a tensor of {} bytes", bytes);
    owner = std::shared_ptr<void>(block, std::free);
    data = static_cast<std::byte*>(std::align(alignment, bytes, block, space));
    // This is only a hint. Huge pages reduce TLB misses, and let the processor prefetch across 4 KiB
    // boundaries.
    if (alignment == huge_page) madvise(data, bytes / huge_page * huge_page, MADV_HUGEPAGE);
    capacity = bytes;
  }

  /// Reads a device tensor into host memory, which is allocated only when it is first needed.
  void fetch_to_host() {
    const std::size_t bytes = size * size_of(type);
    if (data == nullptr || bytes > capacity) allocate(bytes);
    std::shared_ptr<const DeviceStorage>& storage = residency.storage;
    if (!storage) return;
    storage->read(data, bytes);
    if (storage->memory_type().empty()) storage.reset();
  }
};

TensorResidency& TensorResidency::of(const Tensor& tensor) { return tensor.state().residency; }

std::size_t byte_size(ElementType type, const Shape& shape) {
  // This is NumPy's limit. Without one, a model could double the rank at every node.
  constexpr std::size_t max_rank = 64;
  check(shape.size() <= max_rank, "a tensor of {} axes is over the limit of {}", shape.size(), max_rank);
  const auto count = static_cast<std::size_t>(element_count(shape));
  // An empty tensor is limited too, because ops iterate over its non-zero axes and allocate tables for them.
  std::size_t extent = 1;
  for (const std::int64_t size : shape) extent *= static_cast<std::size_t>(std::max<std::int64_t>(size, 1));
  check(extent <= Tensor::max_bytes / size_of(type), "a tensor of {}{} is over the limit of 4 GiB", type,
        shape);
  return count * size_of(type);
}

Tensor::Tensor(ElementType type, Shape shape) {
  const std::size_t bytes = ocellus::byte_size(type, shape);
  state_ = std::make_shared<State>(State{type, std::move(shape), bytes / size_of(type)});
  state_->allocate(bytes);
}

Tensor::Tensor(ElementType type, Shape shape, void* data, std::shared_ptr<const void> owner) {
  const std::size_t bytes = ocellus::byte_size(type, shape);
  check(data != nullptr || bytes == 0, "a tensor of {}{} cannot wrap a null pointer", type, shape);
  state_ = std::make_shared<State>(State{type, std::move(shape), bytes / size_of(type),
                                         static_cast<std::byte*>(data), bytes, std::move(owner), true});
}

Tensor::State& Tensor::state() const {
  check(state_ != nullptr, "the tensor is null");
  return *state_;
}

ElementType Tensor::type() const { return state().type; }
const Shape& Tensor::shape() const { return state().shape; }
std::size_t Tensor::size() const { return state().size; }

std::byte* Tensor::bytes() const {
  State& self = state();
  if (self.residency.is_device_tensor) [[unlikely]]
    self.fetch_to_host();
  return self.data;
}

void* Tensor::data_as(ElementType type) const {
  check(type == state().type, "a tensor of {} cannot be read as {}", *this, type);
  return bytes();
}

void Tensor::expect_size(std::size_t count) const {
  check(count == size(), "expected {} values, but a tensor of {} has {}", count, *this, size());
}

void Tensor::set_shape(const Shape& shape) const {
  State& self = state();
  if (shape == self.shape) return;
  const std::size_t bytes = ocellus::byte_size(self.type, shape);
  if (self.residency.is_device_tensor) {
    if (bytes > byte_size()) self.residency.storage.reset();
  } else if (bytes > self.capacity) {
    check(!self.wrapped, "a tensor that wraps {} bytes cannot grow to {}{}", self.capacity, self.type, shape);
    self.allocate(bytes);
  }
  self.shape = shape;
  self.size = bytes / size_of(self.type);
}

void Tensor::copy_from(const Tensor& source) const {
  const std::shared_ptr<const DeviceStorage> storage =
      source.type() == type() ? device_storage_of(source) : nullptr;
  set_shape(source.shape());
  if (is_device_tensor(*this)) {
    const bool shares = storage && !storage->is_borrowed();
    set_device_storage(*this, shares ? storage : nullptr);
    if (shares) return;
  }
  if (storage) return storage->read(bytes(), byte_size());
  convert_elements(source.bytes(), source.type(), bytes(), type(), size());
}

Tensor Tensor::clone() const {
  Tensor copy(type(), shape());
  copy.copy_from(*this);
  return copy;
}

Tensor Tensor::as(ElementType type) const {
  if (type == this->type()) return *this;
  Tensor copy(type, shape());
  copy.copy_from(*this);
  return copy;
}

Tensor Tensor::reshaped(Shape shape) const {
  expect_size(static_cast<std::size_t>(element_count(shape)));
  return {type(), std::move(shape), bytes(), state_->owner};
}

bool Tensor::operator==(const Tensor& other) const {
  if (!state_ || !other.state_ || state_ == other.state_) return state_ == other.state_;
  return type() == other.type() && shape() == other.shape() &&
         (size() == 0 || std::memcmp(bytes(), other.bytes(), byte_size()) == 0);
}

Tensor make_device_tensor(ElementType type, const Shape& shape,
                          std::shared_ptr<const DeviceStorage> storage) {
  Tensor tensor(type, {0}, nullptr);
  TensorResidency::of(tensor).is_device_tensor = true;
  tensor.set_shape(shape);
  set_device_storage(tensor, std::move(storage));
  return tensor;
}

bool is_device_tensor(const Tensor& tensor) { return TensorResidency::of(tensor).is_device_tensor; }

const std::shared_ptr<const DeviceStorage>& device_storage_of(const Tensor& tensor) {
  return TensorResidency::of(tensor).storage;
}

void set_device_storage(const Tensor& tensor, std::shared_ptr<const DeviceStorage> storage) {
  check(is_device_tensor(tensor), "a tensor of {} has to stay in the host's memory", tensor);
  TensorResidency::of(tensor).storage = std::move(storage);
}

std::string to_string(const Tensor& tensor) {
  return tensor ? message("{}{}", tensor.type(), tensor.shape()) : "null";
}

}  // namespace ocellus
