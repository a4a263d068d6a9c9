// Devices in shared libraries. The device NPU is libocellus-device-npu.so, in a folder of OCELLUS_DEVICE_PATH
// or in the folder `ocellus` beside the runtime's own library.
#pragma once

#include "ocellus/device.hpp"

namespace ocellus {

/// The names that there are libraries for. None is loaded.
std::vector<std::string> library_devices();
/// Null if there is no library of that name. It stays loaded for good.
std::shared_ptr<const Device> load_library_device(std::string_view name);

}  // namespace ocellus
