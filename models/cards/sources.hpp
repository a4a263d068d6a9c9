// The sources of a model's settings, from the highest priority to the lowest.
#pragma once

#include "models/cards/card.hpp"
#include "models/cards/settings.hpp"

namespace ocellus {

/// Reads the settings that the user gave beside the model, such as `decoder.threshold`, and the labels file.
/// The layer's single decoder section applies to every decoder.
SettingsLayer settings_from_request(const ModelRequest& request);
SettingsLayer settings_from_card(const Card& card);
/// Reads a DL Streamer model-proc file. Some of its converters read several kinds of `model`.
SettingsLayer settings_from_model_proc(const std::filesystem::path& path, const Model& model);
/// Reads the metadata that Ultralytics writes into an ONNX file or beside an IR file, and then the
/// `model_info` of OpenVINO IR.
SettingsLayer settings_from_metadata(const Model& model, const std::filesystem::path& file);
/// Recognises a well-known model family by the names and shapes of its outputs, and returns its settings.
SettingsLayer settings_from_outputs(const Model& model, const std::filesystem::path& file);
/// Recognises one of torchvision's detectors by its outputs and by the normalisation inside its graph.
SettingsLayer settings_from_torchvision(const Model& model);

/// What the files of transformers or timm say. A part that cannot be read is left out, with the reason.
struct HubSettings {
  SettingsLayer layer;
  std::string input_problem;
  std::string decoder_problem;
};
/// Reads the config.json and preprocessor_config.json beside a model. `given` is the input's settings of a
/// higher priority.
HubSettings settings_from_hub_files(const Model& model, const std::filesystem::path& file,
                                    const Settings& given);

/// Adds the settings of a well-known model that is recognised by its labels.
void offer_settings_from_labels(const Model& model, Settings& decoder);
/// Returns the default input of model-proc files and the Open Model Zoo: BGR from 0 to 255, stretched.
SettingsLayer plain_bgr_input(const std::string& origin);

}  // namespace ocellus
