// An OpenCL context, with its compiled programs and its pool of buffers.
#pragma once

#include <deque>
#include <mutex>

#include "runtime/devices/opencl/api.hpp"
#include "runtime/execution/queue.hpp"

namespace ocellus::opencl {

class Context;

/// A kernel of a program that has been built.
struct KernelEntry {
  cl_program program = nullptr;
  const char* name = nullptr;

  auto operator<=>(const KernelEntry&) const = default;
};

/// An OpenCL buffer. One that came from the context's pool returns there when it is destroyed.
class Memory final : public Buffer {
 public:
  enum class Origin : std::uint8_t { pool, upload, application };

  Memory(std::shared_ptr<Context> context, OwnedMemory memory, std::size_t bytes, Origin origin)
      : context_(std::move(context)), memory_(std::move(memory)), bytes_(bytes), origin_(origin) {}
  ~Memory() override;

  cl_mem get() const { return memory_.get(); }
  const Context& context() const { return *context_; }
  void read(std::size_t offset, std::byte* target, std::size_t bytes) const override;
  std::string_view memory_type() const override {
    return origin_ == Origin::application ? buffer_memory : "";
  }

 private:
  std::shared_ptr<Context> context_;
  OwnedMemory memory_;
  std::size_t bytes_;
  Origin origin_;
};

/// What all the models on one GPU share: its programs and its memory. Any thread may use it.
class Context : public std::enable_shared_from_this<Context> {
 public:
  /// Retains `shared`, or creates a new context if that is null.
  Context(cl_device_id device, cl_context shared);

  cl_context get() const { return context_.get(); }
  OwnedQueue make_queue() const;

  /// Returns a kernel from a file in kernels/, and builds that file's program on first use.
  KernelEntry entry(std::string_view file, const char* kernel, bool half_weights = false);
  /// Allocates uninitialised memory, which returns to the pool when it is released.
  Location allocate(std::size_t bytes);
  Location upload(const Tensor& tensor);

 private:
  friend class Memory;

  struct Spare {
    OwnedMemory memory;
    std::size_t bytes = 0;
  };

  OwnedMemory make_memory(std::size_t bytes, void* contents) const;
  void return_to_pool(Spare spare);

  cl_device_id device_;
  std::size_t largest_buffer_;
  Owned<cl_context, clReleaseContext> context_;
  /// The queue that Memory::read() uses.
  OwnedQueue reader_;

  std::mutex programs_mutex_;
  std::map<std::string, OwnedProgram> programs_;
  std::mutex pool_mutex_;
  /// The pool of unused buffers, oldest first.
  std::deque<Spare> spares_;
  std::size_t spare_bytes_ = 0;
};

}  // namespace ocellus::opencl
