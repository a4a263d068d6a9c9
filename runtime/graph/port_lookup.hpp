// Looks up one of a model's inputs or outputs. `kind` is "input" or "output", for the error message.
#pragma once

#include "ocellus/runtime/node.hpp"

namespace ocellus {

Port only_port(const Ports& ports, std::string_view kind);
Port port_at(const Ports& ports, std::size_t index, std::string_view kind);
Port port_named(const Ports& ports, std::string_view name, std::string_view kind);
/// Formats the ports for a message, for example 'a' f32{1}, 'b' u8{2}.
std::string list_ports(const Ports& ports);

}  // namespace ocellus
