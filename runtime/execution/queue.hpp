// The interface between the executor and a device that has its own memory, such as a GPU.
#pragma once

#include "ocellus/device.hpp"
#include "runtime/core/device_tensor.hpp"

namespace ocellus {

/// A block of a device's memory.
class Buffer {
 public:
  virtual ~Buffer() = default;
  /// A blocking read. The work that wrote the bytes must have finished.
  virtual void read(std::size_t offset, std::byte* target, std::size_t bytes) const = 0;
  /// See DeviceStorage::memory_type().
  virtual std::string_view memory_type() const { return {}; }
};

/// Where a tensor is on a device.
struct Location {
  std::shared_ptr<const Buffer> buffer;
  /// The offset into the buffer, in bytes.
  std::size_t offset = 0;
  /// The distance from one row (the last axis) to the next, in elements.
  std::int64_t pitch = 0;
};

/// The storage of a device tensor whose elements are in a Buffer.
struct BufferStorage final : DeviceStorage {
  explicit BufferStorage(Location where) : location(std::move(where)) {}

  void read(std::byte* target, std::size_t bytes) const override {
    location.buffer->read(location.offset, target, bytes);
  }
  std::string_view memory_type() const override { return location.buffer->memory_type(); }

  Location location;
};

inline Tensor tensor_at(Location location, ElementType type, const Shape& shape) {
  return make_device_tensor(type, shape, std::make_shared<BufferStorage>(std::move(location)));
}

/// An in-order command queue. Only one thread at a time uses a queue, but queues run concurrently, so one
/// inference's transfers overlap with another's kernels.
class Queue {
 public:
  virtual ~Queue() = default;

  virtual Location allocate(std::size_t bytes) = 0;
  /// Returns the tensor's location on this device, and uploads it first if it is not there.
  virtual Location locate(const Tensor& tensor) = 0;
  virtual void copy(const Location& from, const Location& to, std::size_t bytes) = 0;
  /// An asynchronous read: `target` is valid after finish().
  virtual void read(const Location& from, std::byte* target, std::size_t bytes) = 0;
  /// Waits for all the work, and throws if any of it failed.
  virtual void finish() = 0;
};

class QueuedKernel : public Kernel {
 public:
  using Locations = std::span<const Location>;

  virtual void enqueue(Queue& queue, Locations inputs, Locations outputs) const = 0;
  /// Always throws, since a queued kernel cannot run on host memory.
  void run(const KernelArgs& args) const final;
};

}  // namespace ocellus
