// Devices in shared libraries. A device named NPU, say, is libocellus-device-npu.so, in a folder of
// OCELLUS_DEVICE_PATH or in the folder `ocellus` beside the runtime's own library.
#pragma once

#include "ocellus/device.hpp"

namespace ocellus {

/// Lists the devices that have a library. It loads the libraries, to ask each family for its members.
std::vector<std::string> library_devices();
/// Returns null if there is no library for that device, which may be a family's member, such as ORT.CUDA. A
/// library is never unloaded.
std::shared_ptr<const Device> load_library_device(std::string_view name);

}  // namespace ocellus
