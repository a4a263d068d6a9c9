// An OpenCL command queue, which launches kernels and transfers tensors.
#pragma once

#include <array>

#include "runtime/devices/opencl/context.hpp"

namespace ocellus::opencl {

/// How many work-groups run along each axis.
struct WorkGroups {
  std::int64_t x = 1;
  std::int64_t y = 1;
  std::int64_t z = 1;
};

/// Enough work-groups for this many work-items.
WorkGroups groups_for(std::int64_t items);

class CommandQueue final : public Queue {
 public:
  explicit CommandQueue(std::shared_ptr<Context> context);
  /// Waits for the queued work to finish.
  ~CommandQueue() override;

  Context& context() const { return *context_; }
  cl_command_queue get() const { return queue_.get(); }

  /// The queue keeps a reference to the memory until its work has finished.
  Location allocate(std::size_t bytes) override;
  Location locate(const Tensor& tensor) override;
  void copy(const Location& from, const Location& to, std::size_t bytes) override;
  void read(const Location& from, std::byte* target, std::size_t bytes) override;
  void finish() override;

  /// Launches a kernel. A Location is passed as the buffer and the offset that TENSOR in common.cl declares.
  /// Any other argument is passed by value.
  template <class... Arguments>
  void launch(const KernelEntry& entry, const WorkGroups& groups, const Arguments&... arguments) {
    Call call{kernel_for(entry)};
    (call.add(arguments), ...);
    start(call.kernel, entry, groups);
  }

 private:
  struct Call {
    cl_kernel kernel = nullptr;
    cl_uint count = 0;

    void add(const Location& location);
    template <class T>
    void add(const T& value) {
      static_assert(std::is_trivially_copyable_v<T> && alignof(T) == sizeof(int),
                    "kernels take ints and floats");
      add_bytes(&value, sizeof value);
    }
    void add_bytes(const void* value, std::size_t bytes);
  };

  void wait();
  /// Precedes a transfer to or from the host, in which a driver may otherwise wait for them, by spinning.
  void wait_for_kernels();
  cl_kernel kernel_for(const KernelEntry& entry);
  void start(cl_kernel kernel, const KernelEntry& entry, const WorkGroups& groups);

  std::shared_ptr<Context> context_;
  OwnedQueue queue_;
  /// Each queue has its own kernel objects, because they store their arguments and cannot be shared between
  /// threads.
  std::map<KernelEntry, Owned<cl_kernel, clReleaseKernel>> kernels_;
  /// The buffers that queued commands use, kept alive until finish().
  std::vector<Location> held_;
  /// How many kernels were queued since the last wait.
  int launches_ = 0;
};

cl_mem memory_of(const Location& location);

}  // namespace ocellus::opencl
