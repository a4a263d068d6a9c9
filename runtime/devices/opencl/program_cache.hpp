#pragma once

#include "runtime/devices/opencl/api.hpp"

namespace ocellus::opencl {

/// Loads the driver's binary from the disk, or else compiles the source and saves that. A cache that cannot
/// be read, trusted or written only costs time.
OwnedProgram build_program(cl_context context, cl_device_id device, const std::string& source,
                           const std::string& options);

}  // namespace ocellus::opencl
