// OpenCL interoperability: lets an application that uses OpenCL itself pass its buffers to a model.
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

/// The memory type to pass to set_memory_type() in PrePostProcessor.
inline constexpr const char* buffer_memory = "OPENCL_BUFFER";

enum class Precision : std::uint8_t {
  /// f16 if the device supports f16 arithmetic, and otherwise f32.
  automatic,
  f32,
  /// Weights are stored in f16. Multiplications are in f16 too if the device supports that.
  f16,
};

/// Wraps the first device of the application's own context, to pass to Core::register_device().
std::shared_ptr<const Device> make_device(cl_context context, Precision precision = Precision::f32);
/// The OpenCL context that a GPU device uses. It is valid as long as the device is.
cl_context context_of(const Device& gpu);

/// Wraps an OpenCL buffer as an input tensor, which each inference reads in place. The application's work on
/// the buffer must have finished before the inference starts. The tensor retains the buffer.
Tensor wrap(const Device& gpu, cl_mem buffer, ElementType type, const Shape& shape);

}  // namespace opencl
}  // namespace ocellus
