// For applications that use OpenCL themselves, and want to hand their buffers to a model.
#pragma once

#ifndef CL_TARGET_OPENCL_VERSION
#define CL_TARGET_OPENCL_VERSION 120
#endif
#include <CL/cl.h>

#include "ocellus/runtime/tensor.hpp"

namespace OCELLUS_API ocellus {
class Device;
}

namespace OCELLUS_API ocellus {
namespace opencl {

/// For set_memory_type() in PrePostProcessor.
inline constexpr const char* buffer_memory = "OPENCL_BUFFER";

enum class Precision : std::uint8_t {
  /// f16 if the device computes in it.
  automatic,
  f32,
  /// Weights are kept in f16, and multiplied in it if the device can.
  f16,
};

/// The first device of the application's own context, for Core::register_device().
std::shared_ptr<const Device> make_device(cl_context context, Precision precision = Precision::automatic);
/// The context that a GPU works in. It lasts as long as the device.
cl_context context_of(const Device& gpu);

/// An input that is read from the buffer, in place, by each inference. The application's work on the buffer
/// must have finished by then. The tensor retains the buffer.
Tensor wrap(const Device& gpu, cl_mem buffer, ElementType type, const Shape& shape);

}  // namespace opencl
}  // namespace ocellus
