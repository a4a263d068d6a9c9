#pragma once

#include "runtime/devices/opencl/api.hpp"

namespace ocellus::opencl {

/// Loads the compiled program from the disk cache, or else compiles the source and caches the result. A cache
/// that is unreadable, corrupt or read-only is not an error: the program is compiled again.
OwnedProgram build_program(cl_context context, cl_device_id device, const std::string& source,
                           const std::string& options);

}  // namespace ocellus::opencl
