#pragma once

#include "ocellus/device.hpp"

namespace ocellus::opencl {

/// The machine's GPUs. With OCELLUS_OPENCL_ANY=1, other OpenCL devices follow them.
std::vector<std::shared_ptr<const Device>> gpus();
/// What to do when there is none.
std::string why_no_gpu();

}  // namespace ocellus::opencl
