// Model families that have no metadata, but can be recognised by the names and shapes of their outputs.
#include <algorithm>
#include <utility>

#include "models/cards/graph_clues.hpp"
#include "models/cards/sources.hpp"
#include "models/support/text.hpp"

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

/// For a family whose `input` is that of its authors' export, which a converter may since have built in.
SettingsLayer original_family_settings(const Model& model, const std::string& origin, std::string_view type,
                                       std::string_view input) {
  SettingsLayer layer = family_settings(origin, type, input);
  BuiltInPreprocessing::of(model).remove_from(layer.input);
  return layer;
}

SettingsLayer ultraface_settings(const Model& model, const std::filesystem::path& file) {
  const std::string origin = "UltraFace's outputs";
  const BuiltInPreprocessing built_in = BuiltInPreprocessing::of(model);
  if (file.extension() != ".xml" || !built_in.shifts) {
    return original_family_settings(model, origin, "ultraface",
                                    "{color: RGB, resize: stretch, mean: 127, scale: 128}");
  }
  // OpenVINO leaves the mean in the graph, and folds the scale and any reversal into the first weights.
  const bool takes_bgr =
      built_in.reverses || file.stem().string().starts_with("ultra-lightweight-face-detection");
  return family_settings(origin, "ultraface", takes_bgr ? plain_bgr : "{resize: stretch, mean: 0, scale: 1}");
}

/// YOLO-NAS's default export, whose rows beyond the count of predictions have a negative score.
std::optional<SettingsLayer> yolo_nas_batch_settings(const Model& model) {
  const auto name_ending = [&](std::string_view end) {
    for (const Port& port : model.outputs()) {
      if (port.any_name().ends_with(end)) return port.any_name();
    }
    return std::string();
  };
  if (name_ending("num_predictions").empty()) return std::nullopt;
  const std::string origin = "YOLO-NAS's outputs";
  SettingsLayer layer = family_settings(origin, "boxes-labels", "{color: RGB}");
  for (const auto& [key, end] :
       {std::pair{"boxes", "pred_boxes"}, {"scores", "pred_scores"}, {"class-ids", "pred_classes"}}) {
    if (name_ending(end).empty()) return std::nullopt;
    layer.decoder().offer(key, yaml_text(name_ending(end), origin));
  }
  return layer;
}

/// Recognises detectors by the names that their exporters give the outputs.
std::optional<SettingsLayer> exported_detector_settings(const Model& model) {
  if (std::optional<SettingsLayer> layer = yolo_nas_batch_settings(model)) return layer;
  if (has_output(model, "dets", {-1, -1, 4}) && std::ranges::any_of(model.outputs(), [](const Port& port) {
        return port.has_name("labels") && is_float(port.type()) && port.shape().compatible({-1, -1, -1});
      })) {
    const std::string origin = "RF-DETR's outputs";
    SettingsLayer layer = original_family_settings(
        model, origin, "detr",
        "{color: RGB, resize: stretch, antialias: true, mean: [123.675, 116.28, 103.53], "
        "scale: [58.395, 57.12, 57.375]}");
    layer.decoder().offer("boxes", "dets", origin);
    layer.decoder().offer("logits", "labels", origin);
    layer.decoder().offer("activation", "sigmoid", origin);
    return layer;
  }
  if (model.results().size() != 1 || !has_output(model, "", {-1, 7})) return std::nullopt;
  if (model.output().any_name().ends_with("flat_predictions")) {
    // Its preprocessing is an option of the export.
    const std::string origin = "YOLO-NAS's outputs";
    SettingsLayer layer = family_settings(origin, "yolov7", "{color: RGB}");
    layer.decoder().offer("last-column", "class", origin);
    return layer;
  }
  if (!model.output().has_name("output") || model.parameters().size() != 1 ||
      !model.input().has_name("images") || !is_suppressed_in_graph(model.output())) {
    return std::nullopt;
  }
  return original_family_settings(model, "YOLOv7's outputs", "yolov7",
                                  "{color: RGB, resize: letterbox, pad: 114, mean: 0, scale: 255}");
}

}  // namespace

SettingsLayer plain_bgr_input(const std::string& origin) { return family_settings(origin, "", plain_bgr); }

void offer_settings_from_labels(const Model& model, Settings& decoder) {
  const Yaml* labels = decoder.peek("labels");
  if (labels == nullptr || labels->items.size() != 8 || !has_output(model, "", {-1, 10})) return;
  // HSEmotion's multi-task model gives valence and arousal after its eight emotions.
  if (lower_case(to_string(*labels)) ==
      "[anger, contempt, disgust, fear, happiness, neutral, sadness, surprise]")
    decoder.offer("extra-values", "2", "HSEmotion's labels");
}

SettingsLayer settings_from_outputs(const Model& model, const std::filesystem::path& file) {
  if (has_output(model, "obj_8", {-1, -1, 1}) && has_output(model, "kps_32", {-1, -1, 10})) {
    return original_family_settings(model, "YuNet's outputs", "yunet",
                                    "{color: BGR, resize: letterbox, align: top-left, mean: 0, scale: 1}");
  }
  // These are UltraFace's numbers of prior boxes at 320x240 and at 640x480.
  for (const std::int64_t priors : {4420, 17640}) {
    const auto has = [&](std::string_view name, std::int64_t values) {
      return has_output(model, name, {-1, priors, values}) && model.output(name).shape()[1] == priors;
    };
    if (has("scores", 2) && has("boxes", 4)) return ultraface_settings(model, file);
  }
  if (std::optional<SettingsLayer> layer = exported_detector_settings(model)) return std::move(*layer);
  const std::string_view type = open_model_zoo_decoder(model);
  if (type.empty()) return {};
  return file.extension() == ".xml" ? family_settings("Open Model Zoo's outputs", type, plain_bgr)
                                    : family_settings("the model's outputs", type, "{}");
}

}  // namespace ocellus
