#pragma once

#include <deque>
#include <mutex>

#include "runtime/devices/opencl/api.hpp"
#include "runtime/execution/queue.hpp"

namespace ocellus::opencl {

class Context;

/// A kernel of a program that has been built.
struct Entry {
  cl_program program = nullptr;
  const char* name = nullptr;

  auto operator<=>(const Entry&) const = default;
};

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
  /// It retains `shared`, or for null makes a context of its own.
  Context(cl_device_id device, cl_context shared, bool halves);

  cl_context get() const { return context_.get(); }
  /// Whether weights should be kept in f16.
  bool halves() const { return halves_; }
  OwnedQueue make_queue() const;

  /// Builds the program if this is its first use.
  Entry entry(std::string_view file, const char* kernel, bool half_weights = false);
  /// Memory with no particular contents, which goes back to a pool.
  Location allocate(std::size_t bytes);
  Location upload(const Tensor& tensor);

 private:
  friend class Memory;

  struct Spare {
    OwnedMemory memory;
    std::size_t bytes = 0;
  };

  OwnedMemory make_memory(std::size_t bytes, void* contents) const;
  void give_back(Spare spare);

  cl_device_id device_;
  bool halves_;
  std::size_t largest_buffer_;
  Owned<cl_context, clReleaseContext> context_;
  /// For Memory::read().
  OwnedQueue reader_;

  std::mutex building_;
  std::map<std::string, OwnedProgram> programs_;
  std::mutex pooling_;
  /// The oldest first.
  std::deque<Spare> spares_;
  std::size_t spare_bytes_ = 0;
};

}  // namespace ocellus::opencl
