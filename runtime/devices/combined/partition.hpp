// Splits a model into subgraphs for HETERO.
#pragma once

#include "runtime/devices/combined/combined.hpp"

namespace ocellus::combined {

/// Nodes that run together on one device. `member` is its index in HETERO's list of devices.
struct Subgraph {
  std::size_t member = 0;
  Nodes nodes;
};

/// Groups the nodes that compute something into a small number of subgraphs, each of which reads only from
/// earlier ones. A node goes to the device named by `affinity` in its first output's runtime info, or else to
/// the first member that runs it natively.
std::vector<Subgraph> partition(const Model& model, const Members& members);

}  // namespace ocellus::combined
