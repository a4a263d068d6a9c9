#include "models/cards/stored_settings.hpp"

#include <algorithm>
#include <iterator>

#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

constexpr const char* stored_settings_key = "ocellus/settings";
constexpr const char* stored_settings_origin = "the model's stored settings";

void append_entry(Yaml& map, const std::string& key, Yaml value) {
  map.keys.push_back(yaml_text(key, ""));
  map.items.push_back(std::move(value));
}

/// Some decoders act on whether the user gave a key, so `given` lists those.
Yaml stored_section(const Settings& settings) {
  std::vector<SettingOrigin> read;
  settings.report("", read);
  Yaml section{.kind = Yaml::Kind::map};
  std::vector<std::string> given;
  for (const SettingOrigin& setting : read) {
    const std::string key = setting.key.substr(1);
    if (setting.origin == "default" || !settings.has(key)) continue;
    append_entry(section, key, *settings.peek(key));
    if (settings.is_from_user(key)) given.push_back(key);
  }
  if (const Yaml* count = settings.peek("class-count");
      count != nullptr && section.find("class-count") == nullptr)
    append_entry(section, "class-count", *count);
  append_entry(section, "given", yaml_list(given, ""));
  return section;
}

/// Labels are taken as they are: a model must not make us read a file.
Settings restored_section(const Yaml& section) {
  const std::vector<Yaml>& given = check_entry_limit(check_entry_limit(section).at("given")).list();
  Settings settings;
  for (std::size_t i = 0; i < section.keys.size(); ++i) {
    const std::string& key = section.keys[i].scalar;
    if (std::ranges::count(given, key, &Yaml::scalar) > 0) {
      settings.offer_from_user(section.keys[i], section.items[i]);
    } else if (key != "given") {
      settings.offer(key, section.items[i]);
    }
  }
  return settings;
}

}  // namespace

void store_settings(const Settings& input, const std::vector<Settings>& decoders, Model& model) {
  Settings image = input;
  // The resolved graph has one input, which declares its layout.
  for (const char* key : {"name", "layout"}) image.forget(key);
  Yaml sections{.kind = Yaml::Kind::list};
  std::ranges::transform(decoders, std::back_inserter(sections.items), stored_section);
  Yaml stored{.kind = Yaml::Kind::map};
  append_entry(stored, "version", yaml_text("1", ""));
  append_entry(stored, "input", stored_section(image));
  append_entry(stored, "decoder", std::move(sections));
  model.runtime_info()[stored_settings_key] = to_string(stored);
}

void take_stored_settings(const Model& model, SettingsLayer& layer) {
  const auto entry = model.runtime_info().find(stored_settings_key);
  if (entry == model.runtime_info().end()) return;
  const Yaml stored = yaml_value(entry->second, stored_settings_origin);
  if (stored.at("version").integer() != 1) stored.fail("they were written by a later release of Ocellus");
  layer.input = restored_section(stored.at("input"));
  layer.constants = {};
  const std::vector<Yaml>& decoders = check_entry_limit(stored.at("decoder")).list();
  if (!decoders.empty()) layer.decoders.clear();
  std::ranges::transform(decoders, std::back_inserter(layer.decoders), restored_section);
}

}  // namespace ocellus
