#include "runtime/devices/opencl/api.hpp"

#include "runtime/core/check.hpp"

namespace ocellus::opencl {
namespace {

std::string_view meaning_of(cl_int status) {
  switch (status) {
    case CL_DEVICE_NOT_AVAILABLE: return ": the device is not available";
    case CL_MEM_OBJECT_ALLOCATION_FAILURE: return ": the device is out of memory";
    case CL_OUT_OF_RESOURCES: return ": the device is out of resources, or was reset";
    case CL_OUT_OF_HOST_MEMORY: return ": the driver is out of memory";
    case CL_INVALID_MEM_OBJECT: return ": that is not an OpenCL buffer";
    case CL_INVALID_WORK_GROUP_SIZE: return ": the device cannot run work-groups of 64";
    default: return "";
  }
}

}  // namespace

void expect_success(cl_int status, std::string_view call) {
  if (status != CL_SUCCESS) fail("OpenCL: {} failed with status {}{}", call, status, meaning_of(status));
}

std::string text_of(std::vector<char> characters) {
  characters.push_back('\0');
  return characters.data();
}

std::string device_text(cl_device_id device, cl_device_info what) {
  return text_of(list_from<char>(clGetDeviceInfo, device, what));
}

bool has_extension(cl_device_id device, std::string_view name) {
  return message(" {} ", device_text(device, CL_DEVICE_EXTENSIONS)).find(message(" {} ", name)) !=
         std::string::npos;
}

}  // namespace ocellus::opencl
