// What a device with memory of its own gives the executor.
#pragma once

#include "ocellus/device.hpp"
#include "runtime/core/remote.hpp"

namespace ocellus {

/// A block of a device's memory.
class Buffer {
 public:
  virtual ~Buffer() = default;
  /// Returns with the bytes. The work that wrote them must have finished.
  virtual void read(std::size_t offset, std::byte* target, std::size_t bytes) const = 0;
  /// As Remote::memory_type().
  virtual std::string_view memory_type() const { return {}; }
};

/// Where a tensor is on a device.
struct Location {
  std::shared_ptr<const Buffer> buffer;
  /// In bytes.
  std::size_t offset = 0;
  /// As View::pitch.
  std::int64_t pitch = 0;
};

/// The elements of a tensor that is on a device.
struct Resident final : Remote {
  explicit Resident(Location where) : location(std::move(where)) {}

  void read(std::byte* target, std::size_t bytes) const override {
    location.buffer->read(location.offset, target, bytes);
  }
  std::string_view memory_type() const override { return location.buffer->memory_type(); }

  Location location;
};

inline Tensor tensor_at(Location location, ElementType type, const Shape& shape) {
  return roaming_tensor(type, shape, std::make_shared<Resident>(std::move(location)));
}

/// A device's work, done in the order given. One thread at a time uses it, and queues run side by side, so
/// one inference's transfers overlap with another's kernels.
class Queue {
 public:
  virtual ~Queue() = default;

  virtual Location allocate(std::size_t bytes) = 0;
  /// The tensor on this device, where it is sent unless it is there already.
  virtual Location locate(const Tensor& tensor) = 0;
  virtual void copy(const Location& from, const Location& to, std::size_t bytes) = 0;
  /// The bytes are there after finish().
  virtual void read(const Location& from, std::byte* target, std::size_t bytes) = 0;
  /// Waits for all the work, and throws if any of it failed.
  virtual void finish() = 0;
};

class QueuedKernel : public Kernel {
 public:
  using Locations = std::span<const Location>;

  virtual void enqueue(Queue& queue, Locations inputs, Locations outputs) const = 0;
  /// It cannot run on the host's memory.
  void run(const KernelArgs& args) const final;
};

}  // namespace ocellus
