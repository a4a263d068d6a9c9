// Mutates IR as a tree of XML elements, and keeps the weights consistent with it.
#include <pugixml.hpp>
#include <sstream>

#include "tests/fuzz/mutation.hpp"

namespace ocellus::fuzz {
namespace {

struct IrFile {
  explicit IrFile(const std::string& input) : weights(input.substr(input.find('\0') + 1)) {
    xml.load_string(input.c_str());
  }

  /// A random element that matches the XPath, or null if there is none.
  pugi::xml_node pick_random(const char* path, Mutation& mutation) const {
    const pugi::xpath_node_set found = xml.select_nodes(path);
    return found.empty() ? pugi::xml_node() : mutation.pick(found).node();
  }

  std::string bytes() const {
    std::ostringstream stream;
    xml.save(stream, "", pugi::format_raw | pugi::format_no_declaration);
    return stream.str() + '\0' + weights;
  }

  pugi::xml_document xml;
  std::string weights;
};

std::vector<std::string> items_of(const std::string& list) {
  std::vector<std::string> items;
  std::istringstream stream(list);
  for (std::string item; std::getline(stream, item, ',');) items.push_back(item);
  return items;
}

void mutate_value(pugi::xml_attribute attribute, Mutation& mutation) {
  const std::string old = attribute.value();
  if (old.find_first_not_of("-?.,0123456789 ") != std::string::npos || mutation.one_in(8)) {
    attribute = (mutation.one_in(8) ? mutate_bytes(old, mutation) : mutation.word(attribute.name())).c_str();
    return;
  }
  std::vector<std::string> items = items_of(old);
  if (items.empty() || mutation.one_in(10)) items.emplace_back("1");
  std::string& item = items[mutation.below(items.size())];
  const bool is_real = item.find('.') != std::string::npos;
  item = is_real ? std::to_string(mutation.real())
                 : std::to_string(mutation.integer(std::strtoll(item.c_str(), nullptr, 10)));
  if (mutation.one_in(10)) items.pop_back();
  std::string list;
  for (const std::string& each : items) list += (list.empty() ? "" : ",") + each;
  attribute = list.c_str();
}

void mutate_random_attribute(pugi::xml_node element, Mutation& mutation) {
  const std::vector<pugi::xml_attribute> attributes(element.attributes_begin(), element.attributes_end());
  if (!attributes.empty()) mutate_value(mutation.pick(attributes), mutation);
}

/// Gives a Const new elements, at the end of the weights.
void mutate_constant(pugi::xml_node data, std::string& weights, Mutation& mutation) {
  if (mutation.one_in(2)) mutate_value(data.attribute("shape"), mutation);
  if (mutation.one_in(8)) mutate_value(data.attribute("element_type"), mutation);
  const std::string type = data.attribute("element_type").value();
  const std::size_t size = type.ends_with("64") ? 8 : type.ends_with("32") ? 4 : type.ends_with("16") ? 2 : 1;
  double count = 1;
  for (const std::string& item : items_of(data.attribute("shape").value()))
    count *= std::strtod(item.c_str(), nullptr);
  if (!(count >= 0 && count <= 512)) return;
  std::string bytes = mutation.elements(static_cast<std::size_t>(count), size, type.starts_with('f'));
  const std::size_t offset = data.attribute("offset").as_uint();
  if (data.attribute("size").as_uint() == bytes.size() && offset + bytes.size() <= weights.size()) {
    const std::size_t at = mutation.below(static_cast<std::size_t>(count)) * size;
    weights.replace(offset + at, size, bytes, at, size);
    return;
  }
  data.attribute("offset") = weights.size();
  data.attribute("size") = bytes.size();
  weights += bytes;
}

void mutate_layer(pugi::xml_node layer, Mutation& mutation) {
  const std::string type = layer.attribute("type").value();
  pugi::xml_node data = layer.child("data").empty() ? layer.append_child("data") : layer.child("data");
  if (type == "Const" || type == "Parameter") {
    layer.attribute("type") = type == "Const" ? "Parameter" : "Const";
    for (const char* name : {"offset", "size"}) {
      if (data.attribute(name).empty()) data.append_attribute(name) = 0;
    }
  } else if (mutation.one_in(2)) {
    mutate_value(layer.attribute(mutation.one_in(2) ? "type" : "version"), mutation);
  } else if (const std::string name = mutation.word("data of " + type); !name.empty()) {
    data.remove_attribute(name.c_str());
    data.append_attribute(name.c_str()) = mutation.word(name).c_str();
  }
}

void copy_edge_source(pugi::xml_node edge, pugi::xml_node other) {
  for (const char* end : {"from-layer", "from-port"}) edge.attribute(end) = other.attribute(end).as_llong();
}

}  // namespace

std::string mutate_ir(std::string input, Mutation& mutation) {
  IrFile file(input);
  if (file.xml.child("net").empty()) return mutate_bytes(std::move(input), mutation);
  pugi::xml_node any = file.pick_random("//*", mutation);
  const int kind = mutation.below(14);
  if (kind < 4) {
    mutate_constant(file.pick_random("//layer[@type='Const']/data", mutation), file.weights, mutation);
  } else if (kind < 9) {
    mutate_random_attribute(
        file.pick_random("//layer[@type!='Const']/data | //*[@internal_layer_id]", mutation), mutation);
  } else if (kind < 11) {
    mutate_layer(file.pick_random("//layer[@type!='Result']", mutation), mutation);
  } else if (kind == 11) {
    copy_edge_source(file.pick_random("//edge", mutation), file.pick_random("//edge", mutation));
  } else if (kind == 12) {
    mutate_random_attribute(any, mutation);
  } else if (mutation.one_in(2)) {
    any.parent().remove_child(any);
  } else {
    (mutation.one_in(2) ? any.parent() : file.pick_random("//*", mutation)).append_copy(any);
  }
  return file.bytes();
}

// Appends the second net's layers to the first, and connects one of them to an output of the first.
std::string cross_ir(const std::string& first, const std::string& second, Mutation& mutation) {
  IrFile file(first);
  const IrFile other(second);
  const pugi::xml_node source =
      file.pick_random("/net/edges/edge[@to-layer=/net/layers/layer[@type='Result']/@id]", mutation);
  const unsigned shift = 100 * (1 + mutation.below(90U));
  const auto add_to = [&](const char* path, std::size_t amount) {
    for (const pugi::xpath_node found : other.xml.select_nodes(path))
      found.attribute() = found.attribute().as_ullong() + amount;
  };
  add_to("/net/layers/layer/@id | /net/edges/edge/@from-layer | /net/edges/edge/@to-layer", shift);
  add_to("//layer[@type='Const']/data/@offset", file.weights.size());
  copy_edge_source(other.pick_random(mutation.one_in(3) ? "/net/edges/edge" : "/net/edges/edge[1]", mutation),
                   source);
  for (const char* part : {"layers", "edges"}) {
    for (const pugi::xml_node element : other.xml.child("net").child(part))
      file.xml.child("net").child(part).append_copy(element);
  }
  file.weights += other.weights;
  return file.bytes();
}

}  // namespace ocellus::fuzz
