// Device tensors: tensors whose elements may be outside host memory, for example on a GPU.
#pragma once

#include "ocellus/runtime/tensor.hpp"

namespace ocellus {

/// The storage of a device tensor: elements that are not in host memory, but can be read into it.
class DeviceStorage {
 public:
  virtual ~DeviceStorage() = default;
  virtual void read(std::byte* target, std::size_t bytes) const = 0;
  /// Names the kind of memory, if the application owns the storage and may overwrite it. Otherwise it is
  /// empty, and the contents never change.
  virtual std::string_view memory_type() const { return {}; }
  /// True if the elements are valid only until the inference ends, so that a copy must read them rather than
  /// share the storage.
  virtual bool is_borrowed() const { return !memory_type().empty(); }
};

/// Creates a device tensor, in which a device can leave its results without sending them to the host. The
/// elements are read into host memory on first access, so only one thread at a time may use the tensor.
/// Copying one device tensor to another shares the storage, unless it is borrowed.
Tensor make_device_tensor(ElementType type, const Shape& shape = {0},
                          std::shared_ptr<const DeviceStorage> storage = {});
bool is_device_tensor(const Tensor& tensor);
/// Returns the tensor's device storage, or null while its elements are in host memory.
const std::shared_ptr<const DeviceStorage>& device_storage_of(const Tensor& tensor);
/// Replaces a device tensor's storage. With null, its elements are undefined.
void set_device_storage(const Tensor& tensor, std::shared_ptr<const DeviceStorage> storage);

}  // namespace ocellus
