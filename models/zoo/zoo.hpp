// The model zoo: models that users can ask for by name. Their cards are compiled into the library.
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
  /// Nothing for a built-in model.
  std::optional<Download> download;
};

std::vector<ZooEntry> zoo_entries();
/// The text of the zoo's card of that name.
std::optional<std::string_view> zoo_card(std::string_view name);

/// What must be fetched for a zoo name or a card; nothing for any other model. An unknown name is an error.
std::optional<Download> download_for(const std::string& model);

}  // namespace ocellus
