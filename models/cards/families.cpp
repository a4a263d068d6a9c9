// Model families that have no metadata, but can be recognised by the names and shapes of their outputs.
#include <algorithm>

#include "models/cards/sources.hpp"

namespace ocellus {
namespace {

bool has_output(const Model& model, std::string_view name, const PartialShape& shape) {
  return std::ranges::any_of(model.outputs(), [&](const Port& port) {
    return (name.empty() || port.has_name(name)) && port.shape().has_rank() &&
           port.shape().compatible(shape) && port.shape()[shape.rank() - 1] == shape[shape.rank() - 1];
  });
}

/// Returns the decoder type for an Open Model Zoo model, or "" for any other model.
std::string_view open_model_zoo_decoder(const Model& model) {
  if (model.results().size() == 1 && has_output(model, "", {1, 1, -1, 7})) return "ssd";
  if (has_output(model, "boxes", {-1, 5})) return "boxes-labels";
  return has_output(model, "reid_embedding", {-1, 256}) ? "embedding" : "";
}

SettingsLayer family_settings(const std::string& origin, std::string_view type, std::string_view input) {
  SettingsLayer layer;
  const Yaml settings = yaml_value(input, origin);
  for (std::size_t i = 0; i < settings.keys.size(); ++i) {
    layer.input.offer(settings.keys[i].scalar, settings.items[i]);
  }
  if (!type.empty()) layer.decoder().offer("type", type, origin);
  return layer;
}

constexpr std::string_view plain_bgr = "{color: BGR, resize: stretch, mean: 0, scale: 1}";

}  // namespace

SettingsLayer plain_bgr_input(const std::string& origin) { return family_settings(origin, "", plain_bgr); }

SettingsLayer settings_from_outputs(const Model& model, const std::filesystem::path& file) {
  if (has_output(model, "obj_8", {-1, -1, 1}) && has_output(model, "kps_32", {-1, -1, 10})) {
    return family_settings("YuNet's outputs", "yunet",
                           "{color: BGR, resize: letterbox, align: top-left, mean: 0, scale: 1}");
  }
  // These are UltraFace's numbers of prior boxes at 320x240 and at 640x480.
  for (const std::int64_t priors : {4420, 17640}) {
    const auto has = [&](std::string_view name, std::int64_t values) {
      return has_output(model, name, {-1, priors, values}) && model.output(name).shape()[1] == priors;
    };
    if (has("scores", 2) && has("boxes", 4)) {
      return family_settings("UltraFace's outputs", "ultraface",
                             "{color: RGB, resize: stretch, mean: 127, scale: 128}");
    }
  }
  const std::string_view type = open_model_zoo_decoder(model);
  if (type.empty()) return {};
  return file.extension() == ".xml" ? family_settings("Open Model Zoo's outputs", type, plain_bgr)
                                    : family_settings("the model's outputs", type, "{}");
}

}  // namespace ocellus
