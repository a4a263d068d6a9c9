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

  static Card load(const std::filesystem::path& path);
  static Card from_zoo(std::string_view name, std::string_view text);
  std::optional<Download> download() const;
};

}  // namespace ocellus
