#include "runtime/devices/combined/combined.hpp"

#include <algorithm>

#include "runtime/execution/engine.hpp"

namespace ocellus::combined {

Device::Traits CombinedDevice::traits() const {
  const auto takes_options = [](const Member& member) { return member.device->traits().takes_options; };
  return {.takes_options = std::ranges::any_of(members_, takes_options), .folds_constants = true};
}

std::shared_ptr<const Device> CombinedDevice::configure(ComputePrecision precision,
                                                        const DeviceOptions& options) const {
  Members members = members_;
  for (Member& member : members) {
    member.device = configured(member.device, precision,
                               member.device->traits().takes_options ? options : DeviceOptions());
  }
  return make_(std::move(members));
}

}  // namespace ocellus::combined
