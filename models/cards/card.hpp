// A model card: a YAML file that names a model and says how to preprocess its input and decode its outputs.
#pragma once

#include "models/cards/model_files.hpp"
#include "models/support/yaml.hpp"

namespace ocellus {

struct Card {
  std::string name;
  /// The parsed YAML. Its top-level keys and its version have been validated.
  Yaml contents;
  /// The folder that paths in the card are relative to. It is empty for a built-in (zoo) card.
  std::filesystem::path folder;

  static Card load(const std::filesystem::path& path);
  static Card from_zoo(std::string_view name, std::string_view text);
  std::optional<Download> download() const;
};

}  // namespace ocellus
