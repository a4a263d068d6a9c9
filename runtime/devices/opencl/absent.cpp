// Replaces the rest of this folder in a build without OpenCL.
#include "runtime/devices/opencl/discovery.hpp"

namespace ocellus::opencl {

std::vector<std::shared_ptr<const Device>> gpus() { return {}; }

std::string why_no_gpu() {
  return "Ocellus was built without OpenCL; install ocl-icd-opencl-dev, and configure with -Dopencl=enabled";
}

}  // namespace ocellus::opencl
