// Finds the OpenCL devices that can run the kernels.
#pragma once

#include "ocellus/device.hpp"

namespace ocellus::opencl {

/// The machine's GPUs. With OCELLUS_OPENCL_ANY=1, other OpenCL devices follow them.
std::vector<std::shared_ptr<const Device>> gpus();
/// Explains why gpus() is empty, and how to fix that.
std::string why_no_gpu();

}  // namespace ocellus::opencl
