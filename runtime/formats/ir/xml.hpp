// Reads and writes OpenVINO IR's XML other than the graph: attributes, ports and rt_info (metadata).
#pragma once

#include <pugixml.hpp>

#include "runtime/formats/ir/attributes.hpp"

namespace ocellus::ir {

Attributes attributes_of(pugi::xml_node element);
pugi::xml_node append_element(pugi::xml_node parent, const char* tag, const Attributes& attributes = {});

/// Reads a model's rt_info element. The keys of nested entries are joined with '/'.
RuntimeInfo read_runtime_info(pugi::xml_node element);
void write_runtime_info(const RuntimeInfo& info, pugi::xml_node net);

/// Copies the names, layout and memory type of a port element to `port`.
void read_port_metadata(pugi::xml_node element, const Port& port);
void write_port(const Descriptor& descriptor, std::int64_t id, pugi::xml_node ports);

/// The tensor's names, in the format of the `names` attribute.
std::string join_names(const Descriptor& descriptor);

}  // namespace ocellus::ir
