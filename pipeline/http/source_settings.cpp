#include "pipeline/http/source_settings.hpp"

#include <glib.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "elements/support/passwords.hpp"

namespace ocellus::pipeline {
namespace {

/// A map becomes {"entries": [[key, value], ...]}, since JavaScript would reorder the keys of an object.
nlohmann::json yaml_as_json(const Yaml& value) {
  if (value.is_null()) return nullptr;
  if (value.is_scalar()) return value.scalar;
  nlohmann::json items = nlohmann::json::array();
  for (std::size_t i = 0; i < value.items.size(); ++i) {
    nlohmann::json item = yaml_as_json(value.items[i]);
    items.push_back(value.is_map() ? nlohmann::json::array({value.keys[i].scalar, item}) : item);
  }
  return value.is_map() ? nlohmann::json{{"entries", items}} : items;
}

/// A variable's name is no secret, but its default may be.
bool has_secret(const Yaml& value, bool is_password = false) {
  if (value.is_scalar()) {
    if (g_regex_match_simple(R"(^\$\{\w+\}$)", value.scalar.c_str(), {}, {})) return false;
    return is_password || without_passwords(value.scalar) != value.scalar;
  }
  for (std::size_t i = 0; i < value.items.size(); ++i) {
    const std::string key = value.is_map() ? value.keys[i].scalar : "";
    if (key == "areas" || key == "lines" || key == "ignore") continue;
    // A webhook's address is often its only secret.
    if (has_secret(value.items[i], is_password || key == "password" || key == "headers" || key == "url"))
      return true;
  }
  return false;
}

const Yaml* member(const Yaml* map, std::string_view key) {
  return map != nullptr && map->is_map() ? map->find(key) : nullptr;
}

nlohmann::json steps_json(const Yaml* pipeline) {
  nlohmann::json steps = nlohmann::json::array();
  if (pipeline == nullptr) return steps;
  for (const Yaml& item : pipeline->items) {
    const Yaml* const settings = item.keys.empty() ? nullptr : &item.items.front();
    const std::string& kind = item.keys.empty() ? item.scalar : item.keys.front().scalar;
    const Yaml* const name = member(settings, "name");
    nlohmann::json step{{"kind", kind}, {"name", name != nullptr ? name->scalar : kind}};
    for (const char* key : {"areas", "lines", "ignore"}) {
      if (const Yaml* shapes = member(settings, key)) step[key] = yaml_as_json(*shapes);
    }
    steps.push_back(std::move(step));
  }
  return steps;
}

}  // namespace

std::string source_settings_json(const Yaml& file, const std::string& source) {
  const Yaml* const entry = member(member(&file, "sources"), source);
  Yaml set{.kind = Yaml::Kind::map};
  bool is_whole = true;
  const Yaml* const written = member(entry, "set");
  for (std::size_t i = 0; written != nullptr && i < written->keys.size(); ++i) {
    if (has_secret(written->items[i])) {
      is_whole = false;
    } else {
      set.keys.push_back(written->keys[i]);
      set.items.push_back(written->items[i]);
    }
  }
  const auto is_on_first_line = [&](const Yaml& key) {
    return key.line == entry->line && key.column > entry->column;
  };
  const bool is_in_braces = entry != nullptr && std::ranges::any_of(entry->keys, is_on_first_line);
  const nlohmann::json json{{"form", entry == nullptr   ? "absent"
                                     : !entry->is_map() ? "address"
                                     : is_in_braces     ? "braces"
                                                        : "block"},
                            {"set", yaml_as_json(set)},
                            {"isWhole", is_whole},
                            {"steps", steps_json(member(&file, "pipeline"))}};
  return json.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace ocellus::pipeline
