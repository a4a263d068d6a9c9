#include "runtime/devices/opencl/command_queue.hpp"

#include <algorithm>
#include <chrono>
#include <thread>

#include "runtime/core/check.hpp"
#include "runtime/devices/opencl/layers/layers.hpp"
#include "runtime/execution/deferred_images.hpp"

namespace ocellus::opencl {

WorkGroups groups_for(std::int64_t items) { return {divide_up(items, group_size)}; }

cl_mem memory_of(const Location& location) { return static_cast<const Memory&>(*location.buffer).get(); }

CommandQueue::CommandQueue(std::shared_ptr<Context> context)
    : context_(std::move(context)), queue_(context_->make_queue()) {}

CommandQueue::~CommandQueue() { clFinish(get()); }

Location CommandQueue::allocate(std::size_t bytes) { return held_.emplace_back(context_->allocate(bytes)); }

Location CommandQueue::locate(const Tensor& tensor) {
  // Use the tensor's buffer if it is already in this context. Otherwise upload the tensor.
  const DeviceStorage* const remote = device_storage_of(tensor).get();
  if (const auto* resident = dynamic_cast<const BufferStorage*>(remote)) {
    const auto* memory = dynamic_cast<const Memory*>(resident->location.buffer.get());
    if (memory != nullptr && memory->context().get() == context_->get())
      return held_.emplace_back(resident->location);
  }
  Location location = allocate(tensor.byte_size());
  const auto* images = dynamic_cast<const DeferredImages*>(remote);
  if (tensor.size() == 0 || (images != nullptr && upload_images(*this, *images, location))) return location;
  wait_for_kernels();
  // The write blocks, so that the caller can reuse its memory at once. Other queues' kernels run meanwhile.
  expect_success(clEnqueueWriteBuffer(get(), memory_of(location), CL_TRUE, 0, tensor.byte_size(),
                                      tensor.bytes(), 0, nullptr, nullptr),
                 "clEnqueueWriteBuffer");
  return location;
}

void CommandQueue::copy(const Location& from, const Location& to, std::size_t bytes) {
  if (bytes == 0 || (from.buffer == to.buffer && from.offset == to.offset)) return;
  expect_success(clEnqueueCopyBuffer(get(), memory_of(from), memory_of(to), from.offset, to.offset, bytes, 0,
                                     nullptr, nullptr),
                 "clEnqueueCopyBuffer");
}

void CommandQueue::read(const Location& from, std::byte* target, std::size_t bytes) {
  if (bytes == 0) return;
  wait_for_kernels();
  expect_success(
      clEnqueueReadBuffer(get(), memory_of(from), CL_FALSE, from.offset, bytes, target, 0, nullptr, nullptr),
      "clEnqueueReadBuffer");
}

void CommandQueue::finish() {
  wait();
  held_.clear();
}

void CommandQueue::wait_for_kernels() {
  if (launches_ > 0) wait();
}

// Intel's and NVIDIA's drivers spin on a core in clWaitForEvents() and clFinish(), so this polls. Each sleep
// is a small share of the time so far, which bounds both the added delay and the number of wake-ups.
void CommandQueue::wait() {
  using namespace std::chrono_literals;
  using Clock = std::chrono::steady_clock;
  launches_ = 0;
  cl_event marker = nullptr;
  expect_success(clEnqueueMarkerWithWaitList(get(), 0, nullptr, &marker), "clEnqueueMarkerWithWaitList");
  const Owned<cl_event, clReleaseEvent> owner(marker);
  expect_success(clFlush(get()), "clFlush");
  const Clock::time_point start = Clock::now();
  while (list_from<cl_int>(clGetEventInfo, marker, CL_EVENT_COMMAND_EXECUTION_STATUS).at(0) > CL_COMPLETE)
    std::this_thread::sleep_for(std::clamp<Clock::duration>((Clock::now() - start) / 16, 50us, 2ms));
  // This returns at once. Unlike a query it synchronises memory, and it reports a command that failed.
  expect_success(clWaitForEvents(1, &marker), "running the kernels");
}

void CommandQueue::Call::add(const Location& location) {
  auto* const memory = memory_of(location);
  add_bytes(static_cast<const void*>(&memory), sizeof(cl_mem));
  add(static_cast<int>(location.offset));
}

void CommandQueue::Call::add_bytes(const void* value, std::size_t bytes) {
  expect_success(clSetKernelArg(kernel, count++, bytes, value), "clSetKernelArg");
}

cl_kernel CommandQueue::kernel_for(const KernelEntry& entry) {
  auto& kernel = kernels_[entry];
  if (!kernel) kernel.reset(create("clCreateKernel", clCreateKernel, entry.program, entry.name));
  return kernel.get();
}

void CommandQueue::start(cl_kernel kernel, const KernelEntry& entry, const WorkGroups& groups) {
  const std::array<std::size_t, 3> group{group_size, 1, 1};
  const std::array<std::size_t, 3> all{static_cast<std::size_t>(groups.x) * group_size,
                                       static_cast<std::size_t>(groups.y),
                                       static_cast<std::size_t>(groups.z)};
  expect_success(
      clEnqueueNDRangeKernel(get(), kernel, 3, nullptr, all.data(), group.data(), 0, nullptr, nullptr),
      entry.name);
  // Drivers hold commands back until a flush, and the GPU should start while the rest is still being queued.
  constexpr int flush_interval = 16;
  if (++launches_ % flush_interval == 0) expect_success(clFlush(get()), "clFlush");
}

}  // namespace ocellus::opencl
