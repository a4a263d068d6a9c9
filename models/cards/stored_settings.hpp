// The settings that a model file carries in its runtime info, so that it needs no card.
#pragma once

#include <vector>

#include "models/cards/settings.hpp"

namespace ocellus {

/// Stores the settings that were read, except defaults and those that the resolved graph has made needless.
void store_settings(const Settings& input, const std::vector<Settings>& decoders, Model& model);
/// Replaces each section of `layer` that the model has stored.
void take_stored_settings(const Model& model, SettingsLayer& layer);

}  // namespace ocellus
