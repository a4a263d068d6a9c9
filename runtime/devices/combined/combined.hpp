// MULTI, AUTO and HETERO: devices that combine other devices, called their members.
#pragma once

#include "ocellus/device.hpp"

namespace ocellus::combined {

struct Member {
  std::string name;
  std::shared_ptr<const Device> device;
};

using Members = std::vector<Member>;

/// What the three have in common: they pass their settings on, and leave the model's constants to each
/// member.
class CombinedDevice : public Device {
 public:
  const Members& members() const { return members_; }
  Traits traits() const override;
  std::shared_ptr<const Device> configure(ComputePrecision precision,
                                          const DeviceOptions& options) const override;

 protected:
  using Make = std::shared_ptr<const Device> (*)(Members);
  /// `make` creates a device of the same kind from other members.
  CombinedDevice(Members members, Make make) : members_(std::move(members)), make_(make) {}

 private:
  Members members_;
  Make make_;
};

/// Sends each inference to the member that is expected to finish it first.
std::shared_ptr<const Device> make_multi(Members members);
/// Starts on the last member at once, and switches to another that is faster and gives the same outputs.
std::shared_ptr<const Device> make_auto(Members members);
/// Assigns each node to the first member that runs it natively, without the reference implementation.
std::shared_ptr<const Device> make_hetero(Members members);

/// Returns each node, in execution order, with the name of the device that it is assigned to. The model must
/// have no variables, and is rewritten in place as it would be for compiling.
std::vector<std::pair<NodePtr, std::string>> place_nodes(const Model& model, const Member& device);

}  // namespace ocellus::combined
