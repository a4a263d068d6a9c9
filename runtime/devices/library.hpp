// Devices in shared libraries. The device NPU is libocellus-device-npu.so, in a folder of OCELLUS_DEVICE_PATH
// or in the folder `ocellus` beside the runtime's own library.
#pragma once

#include "runtime/execution/device.hpp"

namespace ocellus {

/// What such a library exports.
struct DeviceLibrary {
  /// It rises with each change to the classes that a device derives from.
  static constexpr int current_version = 1;

  int version = current_version;
  /// Called once for the process.
  std::shared_ptr<const Device> (*make)() = nullptr;
};

/// The names that there are libraries for. None is loaded.
std::vector<std::string> library_devices();
/// Null if there is no library of that name. It stays loaded for good.
std::shared_ptr<const Device> load_library_device(std::string_view name);

}  // namespace ocellus

extern "C" [[gnu::visibility("default")]] const ocellus::DeviceLibrary ocellus_device_library;
