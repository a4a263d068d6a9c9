#include "runtime/formats/ir/port_maps.hpp"

#include "ocellus/runtime/control_flow.hpp"
#include "runtime/core/check.hpp"
#include "runtime/formats/ir/xml.hpp"

namespace ocellus::ir {
namespace {

using op::unbound;

std::int64_t position(const std::vector<std::int64_t>& ids, const Attributes& entry, std::string_view key,
                      std::string_view kind) {
  const auto id = entry.get<std::int64_t>(key);
  const auto found = std::ranges::find(ids, id);
  check(found != ids.end(), "{} {} is not a {} of the body", key, id, kind);
  return found - ids.begin();
}

std::int64_t parameter_of(const BodyLayers& body, const Attributes& entry,
                          std::string_view key = "internal_layer_id") {
  return position(body.parameter_ids, entry, key, "Parameter");
}

std::int64_t result_of(const BodyLayers& body, const Attributes& entry,
                       std::string_view key = "internal_layer_id") {
  return position(body.result_ids, entry, key, "Result");
}

/// A port map's entries, sorted by external port id. Exporters number outputs either from 0 or after the
/// inputs, so only the order of the ids matters.
std::map<std::int64_t, Attributes> entries(pugi::xml_node port_map, const char* tag) {
  std::map<std::int64_t, Attributes> found;
  for (const pugi::xml_node element : port_map.children(tag)) {
    Attributes entry = attributes_of(element);
    const auto id = entry.get<std::int64_t>("external_port_id");
    if (id >= 0) found.emplace(id, std::move(entry));
  }
  return found;
}

op::If::Branch read_branch(pugi::xml_node layer, const std::string& side, const BodyReader& read_body) {
  const BodyLayers body = read_body(layer.child((side + "_body").c_str()));
  const pugi::xml_node port_map = layer.child((side + "_port_map").c_str());
  op::If::Branch branch{body.model, std::vector(body.parameter_ids.size(), unbound)};
  for (const pugi::xml_node element : port_map.children("input")) {
    const Attributes entry = attributes_of(element);
    branch.inputs[static_cast<std::size_t>(parameter_of(body, entry))] =
        entry.get<std::int64_t>("external_port_id");
  }
  for (const auto& [id, entry] : entries(port_map, "output"))
    branch.outputs.push_back(result_of(body, entry));
  return branch;
}

op::Loop read_loop(pugi::xml_node layer, const BodyReader& read_body) {
  const BodyLayers body = read_body(layer.child("body"));
  const pugi::xml_node port_map = layer.child("port_map");
  op::Loop loop{body.model, std::vector<op::Feed>(body.parameter_ids.size())};
  for (const pugi::xml_node element : port_map.children("input")) {
    const Attributes entry = attributes_of(element);
    op::Feed& feed = loop.feeds[static_cast<std::size_t>(parameter_of(body, entry))];
    feed.input = std::max(feed.input, entry.get<std::int64_t>("external_port_id"));
    if (entry.get<std::string>("purpose", "") == "current_iteration")
      loop.counter = parameter_of(body, entry);
    if (!entry.has("axis")) continue;
    feed.slicing = {entry.get<std::int64_t>("axis"), entry.get<std::int64_t>("start", 0),
                    entry.get<std::int64_t>("stride", 1), entry.get<std::int64_t>("part_size", 1),
                    entry.get<std::int64_t>("end", -1)};
  }
  for (const pugi::xml_node element : layer.child("back_edges").children("edge")) {
    const Attributes edge = attributes_of(element);
    loop.feeds[static_cast<std::size_t>(parameter_of(body, edge, "to-layer"))].back_edge =
        result_of(body, edge, "from-layer");
  }
  for (const auto& [id, entry] : entries(port_map, "output")) {
    const std::int64_t result = result_of(body, entry);
    loop.yields.push_back(entry.has("axis") ? op::Yield::joined(result, entry.get<std::int64_t>("axis"),
                                                                entry.get<std::int64_t>("stride", 1) < 0)
                                            : op::Yield::last(result));
  }
  if (const pugi::xml_node element = port_map.find_child_by_attribute("purpose", "execution_condition")) {
    loop.condition = result_of(body, attributes_of(element));
  }
  return loop;
}

std::int64_t id_of(const std::vector<std::int64_t>& ids, std::int64_t index) {
  return ids.at(static_cast<std::size_t>(index));
}

Attributes entry(std::int64_t external, std::int64_t internal) {
  return Attributes().set("external_port_id", external).set("internal_layer_id", internal);
}

Attributes& add_slicing(Attributes& entry, const op::Slicing& slicing) {
  return entry.set("axis", slicing.axis)
      .set("start", slicing.start)
      .set("stride", slicing.stride)
      .set("part_size", slicing.part_size)
      .set("end", slicing.end);
}

void write_branch(const op::If::Branch& branch, const std::string& side, Infos inputs, pugi::xml_node layer,
                  const BodyWriter& write_body) {
  const pugi::xml_node port_map = layer.append_child((side + "_port_map").c_str());
  const BodyLayers body =
      write_body(*branch.body, branch.body_inputs(inputs), layer.append_child((side + "_body").c_str()));
  for (std::size_t i = 0; i < branch.inputs.size(); ++i) {
    if (branch.inputs[i] != unbound)
      append_element(port_map, "input", entry(branch.inputs[i], body.parameter_ids[i]));
  }
  std::int64_t output = 0;
  for (const std::int64_t result : branch.outputs) {
    append_element(port_map, "output", entry(output++, id_of(body.result_ids, result)));
  }
}

void write_loop(const op::Loop& loop, Infos parameters, Infos inputs, pugi::xml_node layer,
                const BodyWriter& write_body) {
  const pugi::xml_node port_map = layer.append_child("port_map");
  const pugi::xml_node back_edges = layer.append_child("back_edges");
  const BodyLayers body = write_body(*loop.body, parameters, layer.append_child("body"));
  for (std::size_t i = 0; i < loop.feeds.size(); ++i) {
    const op::Feed& feed = loop.feeds[i];
    if (feed.input == unbound) continue;
    Attributes input = entry(feed.input, body.parameter_ids[i]);
    append_element(port_map, "input", feed.slicing ? add_slicing(input, *feed.slicing) : input);
    if (feed.back_edge == unbound) continue;
    append_element(back_edges, "edge",
                   Attributes()
                       .set("from-layer", id_of(body.result_ids, feed.back_edge))
                       .set("to-layer", body.parameter_ids[i]));
  }
  std::int64_t port = std::ssize(inputs);
  for (const op::Yield& yield : loop.yields) {
    Attributes output = entry(port++, id_of(body.result_ids, yield.result));
    if (yield.axis) {
      const PartialShape part = body.model->output(static_cast<std::size_t>(yield.result)).shape();
      const std::size_t axis = part.has_rank() ? normalize_axis(*yield.axis, part.rank()) : *yield.axis;
      const std::int64_t size = part.has_rank() && part[axis].is_static() ? part[axis].size() : 1;
      const auto at = static_cast<std::int64_t>(axis);
      add_slicing(output,
                  yield.reversed ? op::Slicing{at, -1, -size, size, 0} : op::Slicing{at, 0, size, size, -1});
    }
    append_element(port_map, "output", output);
  }
  if (loop.counter != unbound) {
    append_element(port_map, "input",
                   entry(-1, id_of(body.parameter_ids, loop.counter)).set("purpose", "current_iteration"));
  }
  if (loop.condition != unbound) {
    append_element(port_map, "output",
                   entry(-1, id_of(body.result_ids, loop.condition)).set("purpose", "execution_condition"));
  }
}

}  // namespace

bool has_bodies(std::string_view type) { return type == "If" || type == "Loop" || type == "TensorIterator"; }

Op read_control_flow(pugi::xml_node layer, const BodyReader& read_body) {
  const std::string_view type = layer.attribute("type").value();
  if (type == "If")
    return op::If{read_branch(layer, "then", read_body), read_branch(layer, "else", read_body)};
  op::Loop loop = read_loop(layer, read_body);
  if (type == "Loop") return loop;
  return op::TensorIterator{loop.body, loop.feeds, loop.yields};
}

void write_control_flow(const Node& node, pugi::xml_node layer, const BodyWriter& write_body) {
  std::vector<TensorInfo> inputs;
  for (const Port& input : node.inputs()) inputs.push_back(input.info());
  if (const auto* choice = node.as<op::If>()) {
    write_branch(choice->then_branch, "then", inputs, layer, write_body);
    write_branch(choice->else_branch, "else", inputs, layer, write_body);
  } else if (const auto* loop = node.as<op::Loop>()) {
    write_loop(*loop, loop->body_inputs(inputs), inputs, layer, write_body);
  } else if (const auto* iterator = node.as<op::TensorIterator>()) {
    write_loop({iterator->body, iterator->feeds, iterator->yields}, iterator->body_inputs(inputs), inputs,
               layer, write_body);
  }
}

}  // namespace ocellus::ir
