// The model zoo: models that users can ask for by name. Their cards, the YAML files that describe each
// model's download, input and decoder, are compiled into the library.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "models/cards/model_files.hpp"
#include "ocellus/api.h"

namespace OCELLUS_PRIVATE ocellus {

struct ZooEntry {
  std::string name;
  std::string description;
  std::string license;
  /// The files to fetch. A built-in model has none.
  std::optional<Download> download;
};

std::vector<ZooEntry> zoo_entries();
/// Returns the YAML text of the zoo card called `name`, if there is one.
std::optional<std::string_view> zoo_card(std::string_view name);

/// Returns the files to fetch for a zoo name or a card, or nothing if the model has no download. An unknown
/// name is an error.
std::optional<Download> download_for(const std::string& model);

}  // namespace ocellus
