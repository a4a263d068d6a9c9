#pragma once

#include "models/cards/model_files.hpp"
#include "models/support/yaml.hpp"

namespace ocellus {

struct Card {
  std::string name;
  /// Its top-level keys are known ones.
  Yaml contents;
  /// Paths in it start here. Empty for the zoo's.
  std::filesystem::path folder;

  /// The card of a zoo name, or a card file. Nothing for a model file; anything else is an error.
  static std::optional<Card> open(const std::string& model);
  static Card from_zoo(std::string_view name, std::string_view text);
  std::optional<Download> download() const;
};

}  // namespace ocellus
