#include "runtime/formats/ir/xml.hpp"

#include <cctype>

#include "runtime/core/check.hpp"

namespace ocellus::ir {
namespace {

constexpr int max_info_depth = 64;
/// Each key repeats the names of its enclosing groups, so long names would multiply the memory used.
constexpr std::size_t max_group_name = 1024;

void read_entries(pugi::xml_node parent, const std::string& prefix, int depth, RuntimeInfo& info) {
  check(depth <= max_info_depth, "rt_info is nested over {} levels deep", max_info_depth);
  check(prefix.size() <= max_group_name, "a group of rt_info has a name of over {} bytes", max_group_name);
  for (const pugi::xml_node entry : parent.children()) {
    const std::string key = prefix + entry.attribute("name").as_string(entry.name());
    if (const pugi::xml_attribute value = entry.attribute("value")) {
      info[key] = value.value();
    } else {
      read_entries(entry, key + "/", depth + 1, info);
    }
  }
}

/// A key that is not a valid XML tag is stored in the `name` attribute of an <info> element.
pugi::xml_node append_entry(pugi::xml_node parent, const std::string& key) {
  const auto is_plain = [](unsigned char letter) { return letter == '_' || std::isalnum(letter) != 0; };
  const bool is_tag = !key.empty() && (key[0] < '0' || key[0] > '9') && std::ranges::all_of(key, is_plain);
  return is_tag ? parent.append_child(key.c_str())
                : append_element(parent, "info", Attributes().set("name", key));
}

/// Formats a layout as IR does: [N,C,...].
std::string bracketed(const Layout& layout) {
  std::string text = "[";
  for (const char letter : to_string(layout)) {
    if (text != "[" && (letter != '.' || text.back() != '.')) text += ',';
    text += letter;
  }
  return text + "]";
}

/// Parses a layout such as [N,C,H,W]. Axes with names longer than a letter stay unnamed.
Layout parse_layout(std::string_view text) {
  if (!text.starts_with('[') || !text.ends_with(']')) return text;
  std::string letters;
  for (const std::string& name : split_list(text.substr(1, text.size() - 2))) {
    letters += name == "..." || (name.size() == 1 && std::isalpha(static_cast<unsigned char>(name[0])) != 0)
                   ? name
                   : "?";
  }
  return letters == "..." ? Layout() : Layout(letters);
}

}  // namespace

Attributes attributes_of(pugi::xml_node element) {
  Attributes::Texts texts;
  for (const pugi::xml_attribute attribute : element.attributes())
    texts[attribute.name()] = attribute.value();
  return Attributes(std::move(texts));
}

pugi::xml_node append_element(pugi::xml_node parent, const char* tag, const Attributes& attributes) {
  pugi::xml_node element = parent.append_child(tag);
  for (const auto& [key, text] : attributes.texts()) element.append_attribute(key.c_str()) = text.c_str();
  return element;
}

RuntimeInfo read_runtime_info(pugi::xml_node element) {
  RuntimeInfo info;
  read_entries(element, "", 1, info);
  return info;
}

void write_runtime_info(const RuntimeInfo& info, pugi::xml_node net) {
  std::map<std::string, pugi::xml_node> groups;
  const pugi::xml_node root = net.append_child("rt_info");
  for (const auto& [key, value] : info) {
    pugi::xml_node parent = root;
    std::size_t start = 0;
    for (std::size_t end = 0; (end = key.find('/', start)) != std::string::npos; start = end + 1) {
      pugi::xml_node& group = groups[key.substr(0, end)];
      if (!group) group = append_entry(parent, key.substr(start, end - start));
      parent = group;
    }
    append_entry(parent, key.substr(start)).append_attribute("value") = value.c_str();
  }
}

void read_port_metadata(pugi::xml_node element, const Port& port) {
  for (std::string& name : split_list(element.attribute("names").value())) port.add_name(std::move(name));
  const pugi::xml_node rt_info = element.child("rt_info");
  if (const pugi::xml_node entry = rt_info.find_child_by_attribute("name", "layout")) {
    // Exporters can leave a stale layout. Ignore one that does not fit, rather than reject the model.
    const Layout layout = parse_layout(entry.attribute("layout").value());
    if (!port.shape().has_rank() || layout.fits(port.shape().rank())) port.set_layout(layout);
  }
  if (const pugi::xml_node entry = rt_info.find_child_by_attribute("name", "memory_type")) {
    port.descriptor().runtime_info["memory_type"] = entry.attribute("value").value();
  }
}

void write_port(const Descriptor& descriptor, std::int64_t id, pugi::xml_node ports) {
  Attributes attributes = Attributes().set("id", id).set("precision", precision_name(descriptor.info.type));
  if (!descriptor.names.empty()) attributes.set("names", join_names(descriptor));
  pugi::xml_node port = append_element(ports, "port", attributes);
  if (descriptor.info.shape.has_rank()) {
    for (const Dimension size : descriptor.info.shape.dimensions()) {
      port.append_child("dim").text() = size.is_static() ? size.size() : -1;
    }
  }
  const auto add_entry = [&](const char* name, const char* key, const std::string& text) {
    const pugi::xml_node rt_info =
        port.child("rt_info").empty() ? port.append_child("rt_info") : port.child("rt_info");
    append_element(rt_info, "attribute", Attributes().set("name", name).set("version", "0").set(key, text));
  };
  if (!descriptor.layout.empty()) add_entry("layout", "layout", bracketed(descriptor.layout));
  if (const auto type = descriptor.runtime_info.find("memory_type"); type != descriptor.runtime_info.end()) {
    add_entry("memory_type", "value", type->second);
  }
}

std::string join_names(const Descriptor& descriptor) {
  std::string text;
  for (const std::string& name : descriptor.names) {
    if (!text.empty()) text += ',';
    for (const char letter : name) text += letter == ',' ? "\\," : std::string(1, letter);
  }
  return text;
}

}  // namespace ocellus::ir
