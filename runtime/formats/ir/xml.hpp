// The parts of an IR's XML that are not the graph, read and written.
#pragma once

#include <pugixml.hpp>

#include "runtime/formats/ir/attributes.hpp"

namespace ocellus::ir {

Attributes attributes_of(pugi::xml_node element);
pugi::xml_node append_element(pugi::xml_node parent, const char* tag, const Attributes& attributes = {});

/// A model's rt_info element.
RuntimeInfo read_runtime_info(pugi::xml_node element);
void write_runtime_info(const RuntimeInfo& info, pugi::xml_node net);

/// A port element's names, layout and memory type.
void read_port_notes(pugi::xml_node element, const Port& port);
void write_port(const Descriptor& descriptor, std::int64_t id, pugi::xml_node ports);

/// As the attribute `names` has them.
std::string join_names(const Descriptor& descriptor);

}  // namespace ocellus::ir
