#include "runtime/devices/opencl/context.hpp"

#include <algorithm>
#include <array>

#include "runtime/core/check.hpp"
#include "runtime/devices/opencl/program_cache.hpp"
#include "runtime/devices/opencl/sources.hpp"

namespace ocellus::opencl {
namespace {

constexpr std::size_t max_spares = 256;
constexpr std::size_t max_spare_bytes = std::size_t{128} << 20U;

cl_context retained_or_new(cl_context shared, cl_device_id device) {
  if (shared != nullptr) {
    expect_success(clRetainContext(shared), "clRetainContext");
    return shared;
  }
  auto* const platform = device_info<cl_platform_id>(device, CL_DEVICE_PLATFORM);
  const std::array<cl_context_properties, 3> properties{CL_CONTEXT_PLATFORM,
                                                        reinterpret_cast<cl_context_properties>(platform), 0};
  return create("clCreateContext", clCreateContext, properties.data(), 1, &device, nullptr, nullptr);
}

}  // namespace

Memory::~Memory() {
  if (origin_ == Origin::pool) context_->return_to_pool({std::move(memory_), bytes_});
}

void Memory::read(std::size_t offset, std::byte* target, std::size_t bytes) const {
  if (bytes == 0) return;
  expect_success(clEnqueueReadBuffer(context_->reader_.get(), get(), CL_TRUE, offset, bytes, target, 0,
                                     nullptr, nullptr),
                 "clEnqueueReadBuffer");
}

Context::Context(cl_device_id device, cl_context shared)
    : device_(device),
      // The kernels index with 32-bit ints, which are much faster on GPUs.
      largest_buffer_(
          std::min<std::size_t>(device_info<cl_ulong>(device, CL_DEVICE_MAX_MEM_ALLOC_SIZE), INT32_MAX)),
      context_(retained_or_new(shared, device)),
      reader_(make_queue()) {}

OwnedQueue Context::make_queue() const {
  return OwnedQueue(create("clCreateCommandQueue", clCreateCommandQueue, get(), device_, 0));
}

KernelEntry Context::entry(std::string_view file, const char* kernel, bool half_weights) {
  const std::scoped_lock lock(programs_mutex_);
  OwnedProgram& program = programs_[message("{} {}", file, half_weights)];
  if (!program) {
    std::string options = "-cl-std=CL1.2 -w";
    // Quantisation divides and then rounds, so the quotient's last bit can change the result.
    if ((device_info<cl_device_fp_config>(device_, CL_DEVICE_SINGLE_FP_CONFIG) &
         CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0)
      options += " -cl-fp32-correctly-rounded-divide-sqrt";
    if (half_weights) options += " -DHALF_WEIGHTS";
    if (half_weights && has_extension(device_, "cl_khr_fp16")) options += " -DHALF_ARITHMETIC";
    program = build_program(get(), device_, program_source(file), options);
  }
  return {program.get(), kernel};
}

OwnedMemory Context::make_memory(std::size_t bytes, void* contents) const {
  if (bytes > largest_buffer_)
    unsupported("it needs a buffer of {} bytes, but the GPU allows at most {}", bytes, largest_buffer_);
  const cl_mem_flags flags =
      contents != nullptr ? CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR : CL_MEM_READ_WRITE;
  return OwnedMemory(create("clCreateBuffer", clCreateBuffer, get(), flags, bytes, contents));
}

Location Context::allocate(std::size_t bytes) {
  bytes = std::max<std::size_t>(bytes, 1);
  OwnedMemory memory;
  if (const std::scoped_lock lock(pool_mutex_); !spares_.empty()) {
    if (const auto spare = std::ranges::find(spares_, bytes, &Spare::bytes); spare != spares_.end()) {
      memory = std::move(spare->memory);
      spare_bytes_ -= bytes;
      spares_.erase(spare);
    }
  }
  if (!memory) memory = make_memory(bytes, nullptr);
  return {std::make_shared<Memory>(shared_from_this(), std::move(memory), bytes, Memory::Origin::pool)};
}

void Context::return_to_pool(Spare spare) {
  const std::scoped_lock lock(pool_mutex_);
  spare_bytes_ += spare.bytes;
  spares_.push_back(std::move(spare));
  while (spares_.size() > max_spares || spare_bytes_ > max_spare_bytes) {
    spare_bytes_ -= spares_.front().bytes;
    spares_.pop_front();
  }
}

Location Context::upload(const Tensor& tensor) {
  const std::size_t bytes = tensor.byte_size();
  if (bytes == 0) return allocate(0);
  return {std::make_shared<Memory>(shared_from_this(), make_memory(bytes, tensor.bytes()), bytes,
                                   Memory::Origin::upload)};
}

}  // namespace ocellus::opencl
