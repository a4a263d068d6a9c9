// The places that a model's settings come from, strongest first.
#pragma once

#include "models/cards/card.hpp"
#include "models/cards/settings.hpp"

namespace ocellus {

/// Its one decoder applies to each of the model's.
SettingsLayer settings_from_request(const ModelRequest& request);
SettingsLayer settings_from_card(const Card& card);
/// A DL Streamer model-proc file.
SettingsLayer settings_from_model_proc(const std::filesystem::path& path);
/// What Ultralytics writes into an ONNX file or beside an IR file, and then IR's model_info.
SettingsLayer settings_from_metadata(const Model& model, const std::filesystem::path& file);
/// What is known about a family of models that its outputs give away.
SettingsLayer settings_from_outputs(const Model& model, const std::filesystem::path& file);
/// BGR from 0 to 255, stretched: what model-proc files and the Open Model Zoo take for granted.
SettingsLayer plain_bgr_input(const std::string& origin);

}  // namespace ocellus
