// The settings that users write with card keys: in a card, or as overrides in a request.
#include "models/cards/labels.hpp"
#include "models/cards/sources.hpp"
#include "models/support/text.hpp"

namespace ocellus {
namespace {

Settings section(const Yaml& map) {
  if (!map.is_map() && !map.is_null()) map.fail_expecting("keys with values");
  check_entry_limit(map);
  Settings settings;
  for (std::size_t i = 0; i < map.keys.size(); ++i) settings.offer_from_user(map.keys[i], map.items[i]);
  return settings;
}

Settings decoder_section(const Yaml& map, const std::filesystem::path& folder) {
  Settings settings;
  if (const Yaml* labels = map.find("labels")) settings.offer("labels", label_list(*labels, folder));
  settings.offer_all(section(map));
  return settings;
}

Yaml override_value(const std::string& key, const std::string& text) {
  const std::string origin = "property " + key;
  const bool bare_list = text.find(',') != std::string::npos && !trimmed(text).starts_with('[');
  return yaml_value(bare_list ? "[" + text + "]" : text, origin);
}

}  // namespace

SettingsLayer settings_from_request(const ModelRequest& request) {
  SettingsLayer layer;
  if (!request.labels_file.empty()) layer.decoder().offer("labels", read_label_file(request.labels_file));
  for (const auto& [path, text] : request.overrides) {
    const std::size_t dot = path.find('.');
    const Yaml value = override_value(path, text);
    const Yaml key = yaml_text(path.substr(dot + 1), value.where());
    const std::size_t part =
        yaml_text(path.substr(0, dot), value.where()).choice({"input", "constants", "decoder"});
    Settings& settings = part == 0 ? layer.input : part == 1 ? layer.constants : layer.decoder();
    settings.offer_from_user(key, path == "decoder.labels" ? label_list(value, ".") : value);
  }
  return layer;
}

SettingsLayer settings_from_card(const Card& card) {
  SettingsLayer layer;
  if (const Yaml* input = card.contents.find("input")) layer.input = section(*input);
  if (const Yaml* constants = card.contents.find("constants")) layer.constants = section(*constants);
  if (const Yaml* decoders = card.contents.find("decoder")) {
    check_entry_limit(*decoders);
    for (const Yaml& decoder : decoders->is_list() ? std::span(decoders->items) : std::span(decoders, 1)) {
      layer.decoders.push_back(decoder_section(decoder, card.folder));
    }
  }
  return layer;
}

}  // namespace ocellus
