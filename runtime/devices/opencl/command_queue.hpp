#pragma once

#include <array>

#include "runtime/devices/opencl/context.hpp"

namespace ocellus::opencl {

/// How many work-groups run along each axis.
struct Groups {
  std::int64_t x = 1;
  std::int64_t y = 1;
  std::int64_t z = 1;
};

/// Enough for this many work-items.
Groups groups_for(std::int64_t items);

class CommandQueue final : public Queue {
 public:
  explicit CommandQueue(std::shared_ptr<Context> context);
  /// Waits for its work.
  ~CommandQueue() override;

  Context& context() const { return *context_; }
  cl_command_queue get() const { return queue_.get(); }

  /// The queue holds it too, until its work has finished.
  Location allocate(std::size_t bytes) override;
  Location locate(const Tensor& tensor) override;
  void copy(const Location& from, const Location& to, std::size_t bytes) override;
  void read(const Location& from, std::byte* target, std::size_t bytes) override;
  void finish() override;

  /// A Location stands for both the arguments of a TENSOR. Anything else is passed as it is.
  template <class... Arguments>
  void launch(const Entry& entry, const Groups& groups, const Arguments&... arguments) {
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

  cl_kernel kernel_for(const Entry& entry);
  void start(cl_kernel kernel, const Entry& entry, const Groups& groups);

  std::shared_ptr<Context> context_;
  OwnedQueue queue_;
  /// Its own, since a kernel object holds its arguments.
  std::map<Entry, Owned<cl_kernel, clReleaseKernel>> kernels_;
  std::vector<Location> held_;
  int launches_ = 0;
};

cl_mem memory_of(const Location& location);

}  // namespace ocellus::opencl
