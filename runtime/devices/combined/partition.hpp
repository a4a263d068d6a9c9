#pragma once

#include "runtime/devices/combined/combined.hpp"

namespace ocellus::combined {

/// Nodes that run together on one member.
struct Piece {
  std::size_t member = 0;
  Nodes nodes;
};

/// The nodes that compute something, in few pieces, each of which reads only from those before it. A node
/// goes where the note `affinity` on its first output says, or else to the first member that runs it
/// natively.
std::vector<Piece> partition(const Model& model, const Members& members);

}  // namespace ocellus::combined
