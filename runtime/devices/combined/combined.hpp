// Devices that are made of other devices.
#pragma once

#include "ocellus/device.hpp"

namespace ocellus::combined {

struct Member {
  std::string name;
  std::shared_ptr<const Device> device;
};

using Members = std::vector<Member>;

/// Gives each inference to the member that will finish it first.
std::shared_ptr<const Device> make_multi(Members members);
/// Serves from the last member at once, and moves to another if that compiles and measures faster.
std::shared_ptr<const Device> make_auto(Members members);
/// Gives each node to the first member that runs it natively.
std::shared_ptr<const Device> make_hetero(Members members);

/// The name of the device that each node goes to, in the order that they run. The model has no variables, and
/// is rewritten as compiling would.
std::vector<std::pair<NodePtr, std::string>> place_nodes(const Model& model, const Member& device);

}  // namespace ocellus::combined
