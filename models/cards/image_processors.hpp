// Translates the preprocessing that transformers and timm store with a model into a card's `input`.
#pragma once

#include <string_view>

#include "models/cards/settings.hpp"

namespace ocellus {

/// `config` is a preprocessor_config.json. `model_type` picks the processor if the file names none. `given`
/// has the settings of a higher priority, whose width and height the crop is scaled to.
Settings image_processor_input(const Yaml& config, std::string_view model_type, const Settings& given);
/// `config` is timm's `pretrained_cfg`. The width and height in `given` choose between its two crops.
Settings timm_input(const Yaml& config, const Settings& given);

/// Returns the value of a key of a JSON object, or nullptr if it is absent or null.
const Yaml* json_member(const Yaml& object, std::string_view key);

}  // namespace ocellus
