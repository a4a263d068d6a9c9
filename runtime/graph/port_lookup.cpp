#include "runtime/graph/port_lookup.hpp"

#include "runtime/core/check.hpp"

namespace ocellus {

Port only_port(const Ports& ports, std::string_view kind) {
  if (ports.size() != 1)
    fail("the model has {} {}s, so say which one: {}", ports.size(), kind, list_ports(ports));
  return ports.front();
}

Port port_at(const Ports& ports, std::size_t index, std::string_view kind) {
  check(index < ports.size(), "the model has {} {}s, so no {} {}", ports.size(), kind, kind, index);
  return ports[index];
}

Port port_named(const Ports& ports, std::string_view name, std::string_view kind) {
  // A port's own name takes precedence over a name that a Result inherits from its input.
  for (const Port& port : ports) {
    if (port.descriptor().names.contains(name)) return port;
  }
  for (const Port& port : ports) {
    if (port.has_name(name)) return port;
  }
  fail("the model has no {} named '{}'; it has {}", kind, name, list_ports(ports));
}

std::string list_ports(const Ports& ports) {
  std::string text;
  for (const Port& port : ports)
    text += message("{}'{}' {}", text.empty() ? "" : ", ", port.any_name(), port.info());
  return text.empty() ? "none" : text;
}

}  // namespace ocellus
