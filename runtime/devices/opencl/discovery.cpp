#include "runtime/devices/opencl/discovery.hpp"

#include <algorithm>
#include <cstdlib>

#include "runtime/core/check.hpp"
#include "runtime/core/forks.hpp"
#include "runtime/devices/opencl/gpu_device.hpp"

namespace ocellus::opencl {
namespace {

std::string_view setting(const char* name) {
  const char* const value = std::getenv(name);
  return value != nullptr ? value : "";
}

/// Calls a clGet...IDs function. A driver that is installed but broken gives an empty list.
template <class Id, class List, class... Arguments>
std::vector<Id> listed_by(List list, Arguments... arguments) {
  cl_uint count = 0;
  if (list(arguments..., 0, nullptr, &count) != CL_SUCCESS || count == 0) return {};
  std::vector<Id> ids(count);
  return list(arguments..., count, ids.data(), nullptr) == CL_SUCCESS ? ids : std::vector<Id>();
}

bool can_run_our_kernels(cl_device_id id) try {
  const bool has_long =
      device_text(id, CL_DEVICE_PROFILE) == "FULL_PROFILE" || has_extension(id, "cles_khr_int64");
  // The version has the form "OpenCL C 1.2 ...", so comparing strings compares versions.
  return has_long && device_text(id, CL_DEVICE_OPENCL_C_VERSION) >= "OpenCL C 1.2" &&
         device_info<cl_bool>(id, CL_DEVICE_AVAILABLE) != 0 &&
         device_info<cl_bool>(id, CL_DEVICE_COMPILER_AVAILABLE) != 0;
} catch (const Error&) {
  return false;
}

struct Found {
  std::vector<std::shared_ptr<const Device>> gpus;
  std::vector<std::shared_ptr<const Device>> others;
};

Found search_drivers() {
  Found found;
  for (auto* const platform : listed_by<cl_platform_id>(clGetPlatformIDs)) {
    note_threads();
    for (auto* const id :
         listed_by<cl_device_id>(clGetDeviceIDs, platform, cl_device_type{CL_DEVICE_TYPE_ALL})) {
      if (!can_run_our_kernels(id)) continue;
      const auto type = device_info<cl_device_type>(id, CL_DEVICE_TYPE);
      // A simulator reports every device type at once, and does not count as a GPU.
      const bool is_gpu = (type & (CL_DEVICE_TYPE_GPU | CL_DEVICE_TYPE_CPU)) == CL_DEVICE_TYPE_GPU;
      (is_gpu ? found.gpus : found.others).push_back(std::make_shared<GpuDevice>(id));
    }
  }
  return found;
}

const Found& found_devices() {
  // Never destroyed: a driver may be gone before this library's statics are.
  static const auto* const found = new Found(search_drivers());
  return *found;
}

}  // namespace

std::vector<std::shared_ptr<const Device>> gpus() {
  std::vector<std::shared_ptr<const Device>> devices = found_devices().gpus;
  if (setting("OCELLUS_OPENCL_ANY") == "1")
    std::ranges::copy(found_devices().others, std::back_inserter(devices));
  return devices;
}

std::string why_no_gpu() {
  std::string advice =
      "no OpenCL 1.2 driver offers a GPU; install intel-opencl-icd for Intel, or the maker's driver for "
      "NVIDIA, Mali or Adreno. For AMD, install mesa-opencl-icd 23.1 or newer, and set "
      "RUSTICL_ENABLE=radeonsi. Let this user open /dev/dri";
  if (const auto& others = found_devices().others; !others.empty())
    advice += message(". OCELLUS_OPENCL_ANY=1 would let {} stand in", others.front()->description());
  return advice;
}

}  // namespace ocellus::opencl
