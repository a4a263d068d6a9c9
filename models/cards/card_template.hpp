// The card that is printed for a model whose files do not settle all its settings.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "models/cards/settings.hpp"

namespace ocellus {

/// Returns a card for the model in `file`, with an empty value and a hint for each unsettled key. It is empty
/// if there is no such key. `decoder_types` are those that could read the model's outputs.
std::string card_to_fill_in(const std::filesystem::path& file, const SettingsLayer& settings,
                            const std::vector<std::string>& decoder_types);

}  // namespace ocellus
