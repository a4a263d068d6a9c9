// Reads and writes the port maps that connect an If, Loop or TensorIterator layer to its bodies.
#pragma once

#include <pugixml.hpp>

#include "runtime/formats/ir/attributes.hpp"

namespace ocellus::ir {

/// A body (a subgraph), with the layer ids of its parameters and results.
struct BodyLayers {
  Body model;
  std::vector<std::int64_t> parameter_ids;
  std::vector<std::int64_t> result_ids;
};

bool has_bodies(std::string_view type);

using BodyReader = std::function<BodyLayers(pugi::xml_node graph)>;
Op read_control_flow(pugi::xml_node layer, const BodyReader& read_body);

/// Writes `body` into `graph`. `parameters` are the types and shapes that the body's parameters receive.
using BodyWriter = std::function<BodyLayers(const Model& body, Infos parameters, pugi::xml_node graph)>;
void write_control_flow(const Node& node, pugi::xml_node layer, const BodyWriter& write_body);

}  // namespace ocellus::ir
