// Reads DL Streamer's model-proc files. They are JSON, which the YAML parser also reads, and which gives
// errors a line and a column.
#include <algorithm>
#include <cmath>

#include "models/cards/labels.hpp"
#include "models/cards/sources.hpp"
#include "models/support/text.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

using Renames = std::initializer_list<std::pair<std::string_view, std::string_view>>;

void copy_keys(const Yaml& from, Renames renames, Settings& to) {
  for (const auto& [model_proc_key, card_key] : renames) {
    if (const Yaml* value = from.find(model_proc_key)) to.offer(card_key, *value);
  }
}

/// Translates a model-proc value to the matching card value. An unknown value is an error.
std::string_view translated(const Yaml& word, Renames renames) {
  std::vector<std::string> known;
  for (const auto& rename : renames) known.emplace_back(rename.first);
  return std::data(renames)[word.choice(known)].second;
}

std::vector<float> per_channel(const Yaml* value, float fallback) {
  if (value == nullptr) return std::vector<float>(3, fallback);
  const std::vector<float> numbers = numbers_of(*value);
  if (numbers.size() != 1 && numbers.size() != 3) value->fail_expecting("1 or 3 numbers");
  return numbers.size() == 1 ? std::vector<float>(3, numbers[0]) : numbers;
}

/// Converts model-proc's normalisation to a card's mean and scale. In model-proc, pixels are first mapped to
/// `range`, by default from 0 to 1, and then become (x - mean) / std.
void read_normalisation(const Yaml& params, Settings& input) {
  const Yaml* range = params.find("range");
  if (range == nullptr && params.find("mean") == nullptr && params.find("std") == nullptr) return;
  // Files for an earlier DL Streamer give a mean such as 127.5, which can only be in levels from 0 to 255.
  const auto in_levels = [&](const char* key) {
    return std::ranges::any_of(per_channel(params.find(key), 0), [](float value) { return value >= 16; });
  };
  const float highest = in_levels("mean") || in_levels("std") ? 255 : 1;
  const std::vector<float> bounds = range != nullptr ? numbers_of(*range) : std::vector<float>{0, highest};
  if (range != nullptr && (bounds.size() != 2 || bounds[1] <= bounds[0]))
    range->fail_expecting("[lowest, highest]");
  const float levels_per_unit = 255 / (bounds[1] - bounds[0]);
  std::vector<std::string> means;
  std::vector<std::string> scales;
  for (const float mean : per_channel(params.find("mean"), 0)) {
    means.push_back(message("{}", (mean - bounds[0]) * levels_per_unit));
  }
  for (const float deviation : per_channel(params.find("std"), 1)) {
    scales.push_back(message("{}", deviation * levels_per_unit));
  }
  input.offer("mean", yaml_list(means, params.where()));
  input.offer("scale", yaml_list(scales, params.where()));
}

void read_image_params(const Yaml& params, Settings& input) {
  params.expect_keys(
      {"resize", "crop", "color_space", "range", "mean", "std", "padding", "alignment_points"});
  copy_keys(params, {{"alignment_points", "align-points"}}, input);
  if (const Yaml* crop = params.find("crop")) {
    input.offer("resize", translated(*crop, {{"central", "crop"}, {"central-resize", "crop"}}),
                crop->where());
  }
  if (const Yaml* resize = params.find("resize")) {
    input.offer("resize",
                translated(*resize, {{"no", "stretch"},
                                     {"no-aspect-ratio", "stretch"},
                                     {"aspect-ratio", "letterbox"},
                                     {"aspect-ratio-pad", "letterbox"}}),
                resize->where());
    if (resize->scalar == "aspect-ratio-pad") input.offer("align", "top-left", resize->where());
  }
  if (const Yaml* color = params.find("color_space")) {
    input.offer("color", translated(*color, {{"RGB", "RGB"}, {"BGR", "BGR"}, {"GRAYSCALE", "GRAY"}}),
                color->where());
  }
  if (const Yaml* padding = params.find("padding")) {
    padding->expect_keys({"stride", "stride_x", "stride_y", "fill_value"});
    std::vector<std::string> border;
    for (const char* key : {"stride_x", "stride_y"}) {
      const Yaml* size = padding->find(padding->find(key) != nullptr ? key : "stride");
      border.push_back(std::to_string(size != nullptr ? size->integer() : 0));
    }
    if (border != std::vector<std::string>{"0", "0"})
      input.offer("border", yaml_list(border, padding->where()));
    copy_keys(*padding, {{"fill_value", "pad"}}, input);
  }
  read_normalisation(params, input);
}

void read_input(const Yaml& entry, SettingsLayer& layer) {
  const Yaml* format = entry.find("format");
  const std::string_view constant =
      format == nullptr
          ? ""
          : translated(*format, {{"image", ""}, {"image_info", "image-info"}, {"sequence_index", "1"}});
  if (!constant.empty()) {
    const Yaml* scale = entry.find("params") != nullptr ? entry.at("params").find("scale") : nullptr;
    if (scale != nullptr && scale->number() != 1)
      scale->fail_expecting("1, the only scale that is supported");
    layer.constants.offer(entry.at("layer_name").text(), constant, format->where());
  } else if (const Yaml* params = entry.find("params")) {
    read_image_params(*params, layer.input);
  }
}

/// Older files put tensor_to_ or tensor_to_bbox_ before a converter's name.
std::string_view decoder_type(Yaml converter, const Model& model) {
  for (const std::string_view prefix : {"tensor_to_", "bbox_"}) {
    if (converter.text().starts_with(prefix)) converter.scalar.erase(0, prefix.size());
  }
  return translated(converter, {{"detection_output", "ssd"},
                                {"ssd", "ssd"},
                                {"detection", model.results().size() == 1 ? "ssd" : "boxes-labels"},
                                {"boxes_labels", "boxes-labels"},
                                {"boxes", "boxes-labels"},
                                {"atss", "boxes-labels"},
                                {"boxes_scores", "boxes-scores"},
                                {"mask_rcnn", "mask-rcnn"},
                                {"label", "classification"},
                                {"audio_labels", "classification"},
                                {"text", "regression"},
                                {"raw_data_copy", "embedding"},
                                {"semantic_mask", "semantic-mask"},
                                {"keypoints_hrnet", "heatmaps"},
                                {"keypoints_openpose", "openpose"},
                                {"yolo_v2", "yolov2"},
                                {"yolo_v3", "yolov3"},
                                {"yolo_v4", "yolov3"},
                                {"yolo_v5", "yolov5-grids"},
                                {"yolo_v7", "yolov5"},
                                {"yolo_x", "yolox"},
                                {"yolo_v8", "yolo"},
                                {"yolo_v10", "yolo"},
                                {"yolo_v11", "yolo"},
                                {"yolo_v26", "yolo"},
                                {"yolo_v8_pose", "yolo-pose"},
                                {"yolo_v11_pose", "yolo-pose"},
                                {"yolo_v26_pose", "yolo-pose"},
                                {"yolo_v26_seg", "yolo-segment"},
                                {"yolo_v26_obb", "yolo-oriented"},
                                {"yolo_v8_seg", "yolo-segment"},
                                {"yolo_v11_seg", "yolo-segment"},
                                {"yolo_v8_obb", "yolo-oriented"},
                                {"yolo_v11_obb", "yolo-oriented"}});
}

void read_label_method(const Yaml& method, Settings& decoder) {
  const std::string_view type = translated(method, {{"max", "classification"},
                                                    {"softmax", "classification"},
                                                    {"softmax_multi", "classification"},
                                                    {"compound", "multi-label"},
                                                    {"multi", "multi-label"},
                                                    {"index", "indices"}});
  decoder.offer("type", type, method.where());
  decoder.offer("activation", method.scalar.starts_with("softmax") ? "softmax" : "none", method.where());
  if (method.scalar == "softmax_multi") decoder.offer("top-k", "100000", method.where());
}

Yaml numbered_labels(const Yaml& count) {
  if (count.integer() < 1 || count.integer() > 100'000) count.fail_expecting("a number of classes");
  std::vector<std::string> labels;
  while (std::ssize(labels) < count.integer()) labels.push_back(std::to_string(labels.size()));
  return yaml_list(labels, count.where());
}

/// The number of values that an output has for one sample, or 0 if that is not known.
std::int64_t values_per_sample(const Port& output) {
  PartialShape shape = output.shape();
  if (!shape.has_rank() || shape.rank() == 0) return 0;
  if (shape.rank() > 1) shape[0] = 1;
  return shape.is_static() ? element_count(shape.to_shape()) : 0;
}

/// Sound classes are objects with an index, a label and a threshold. A class without one is never reported.
void read_sound_classes(const Yaml& entry, const Model& model, SettingsLayer& layer, Settings& decoder) {
  const Yaml& classes = entry.at("labels");
  const Yaml* name = entry.find("layer_name");
  const std::int64_t count =
      values_per_sample(model.output(name != nullptr ? port_index(model.outputs(), *name, "output") : 0));
  Yaml labels = numbered_labels(
      yaml_text(std::to_string(count > 0 ? count : std::ssize(classes.list())), classes.where()));
  Yaml thresholds = yaml_list(std::vector<std::string>(labels.items.size(), "1"), classes.where());
  for (const Yaml& sound : classes.list()) {
    const auto index = static_cast<std::size_t>(sound.at("index").integer());
    if (index >= labels.items.size())
      sound.at("index").fail_expecting(message("one of the model's {} classes", labels.items.size()));
    labels.items[index] = sound.at("label");
    thresholds.items[index] =
        sound.find("threshold") != nullptr ? sound.at("threshold") : yaml_text("0.5", "");
  }
  decoder.offer("labels", std::move(labels));
  decoder.offer("thresholds", std::move(thresholds));
  decoder.offer("activation", "none", entry.at("converter").where());
  layer.input.offer("rate", "16000", "model-proc's default");
  layer.input.offer("normalize", "true", "model-proc's default");
}

void read_labels(const Yaml& entry, const std::filesystem::path& folder, Settings& decoder) {
  const Yaml* method = entry.find("method");
  for (const char* key : {"labels", "labels_file"}) {
    const Yaml* value = entry.find(key);
    if (value == nullptr || (value->is_list() && value->items.empty())) continue;
    Yaml labels = label_list(*value, folder);
    // An empty label stands for a class with no name, except that `compound` then reports nothing.
    const bool keeps_empty = method != nullptr && (method->scalar == "compound" || method->scalar == "index");
    for (std::size_t i = 0; value->is_list() && !keeps_empty && i < labels.items.size(); ++i) {
      if (trimmed(labels.items[i].text()).empty()) labels.items[i].scalar = std::to_string(i);
    }
    decoder.offer("labels", std::move(labels));
  }
  if (const Yaml* classes = entry.find("classes")) decoder.offer("labels", numbered_labels(*classes));
}

/// `point_connections` holds the names of the two ends of each limb, one after the other.
void read_limbs(const Yaml& connections, const Yaml& points, Settings& decoder) {
  if (connections.list().size() % 2 != 0) connections.fail_expecting("pairs of point names");
  const Labels names = class_names(points);
  Yaml limbs = yaml_list({}, connections.where());
  for (std::size_t i = 0; i < connections.items.size(); i += 2) {
    limbs.items.push_back(yaml_list({std::to_string(connections.items[i].choice(names)),
                                     std::to_string(connections.items[i + 1].choice(names))},
                                    connections.where()));
  }
  decoder.offer("limbs", std::move(limbs));
}

/// With no converter, DL Streamer passes the tensor on, and its `format` says what later elements take it
/// for.
void read_format(const Yaml& format, const Model& model, Settings& decoder) {
  if (format.text() == "cosine_distance") decoder.offer("type", "embedding", format.where());
  if (format.text() != "landmark_points") return;
  const PartialShape shape = model.output(0).shape();
  const bool has_maps = shape.has_rank() && shape.rank() == 4 && shape[2] != 1 && shape[3] != 1;
  decoder.offer("type", has_maps ? "heatmaps" : "landmarks", format.where());
}

/// Adds what DL Streamer's detection converters do that no key says.
void offer_detector_defaults(const Yaml& converter, std::string_view type, const Model& model,
                             Settings& decoder) {
  const std::string origin = converter.where();
  const std::string& name = converter.scalar;
  if (type == "mask-rcnn" && model.results().size() == 3) decoder.offer("class-offset", "1", origin);
  if (name.ends_with("yolo_v4")) decoder.offer("layout", "NHWC", origin);
  if (type == "boxes-labels" || type == "mask-rcnn") decoder.offer("box-format", "corners", origin);
  const bool is_end_to_end = name.find("v10") != std::string::npos || name.find("v26") != std::string::npos;
  if (is_end_to_end || !(type.starts_with("yolo") || type == "mask-rcnn")) return;
  const bool has_anchors = type == "yolov2" || type == "yolov3" || type == "yolov5-grids";
  decoder.offer("nms", "across-classes", origin);
  decoder.offer("iou-threshold", has_anchors ? "0.5" : "0.4", origin);
}

Settings read_output(const Yaml& entry, const std::filesystem::path& folder, const Model& model,
                     SettingsLayer& layer) {
  Settings decoder;
  copy_keys(entry, {{"iou_threshold", "iou-threshold"}, {"threshold", "threshold"}}, decoder);
  const Yaml* method = entry.find("method");
  if (const Yaml* converter = entry.find("converter")) {
    const std::string_view type = decoder_type(*converter, model);
    if (type == "classification" && method != nullptr) read_label_method(*method, decoder);
    decoder.offer("type", type, converter->where());
    offer_detector_defaults(*converter, type, model, decoder);
    if (converter->scalar == "audio_labels") read_sound_classes(entry, model, layer, decoder);
  } else if (const Yaml* format = entry.find("format")) {
    read_format(*format, model, decoder);
  }
  // The methods that give the one best class have no threshold.
  const bool gives_several = method != nullptr && method->scalar == "softmax_multi";
  if (gives_several || !decoder.has("type") || decoder.peek("type")->scalar != "classification")
    copy_keys(entry, {{"confidence_threshold", "threshold"}}, decoder);
  if (gives_several) decoder.offer("threshold", "0.5", method->where());
  if (!decoder.has("labels")) read_labels(entry, folder, decoder);
  if (const Yaml* connections = entry.find("point_connections"))
    read_limbs(*connections, entry.at("point_names"), decoder);
  if (const Yaml* softmax = entry.find("do_cls_softmax"); softmax != nullptr && softmax->boolean())
    decoder.offer("class-activation", "softmax", softmax->where());
  if (const Yaml* sigmoid = entry.find("output_sigmoid_activation")) {
    decoder.offer("activation", sigmoid->boolean() ? "sigmoid" : "none", sigmoid->where());
  }
  copy_keys(entry,
            {{"layer_name", "output"},
             {"attribute_name", "name"},
             {"roi_scale", "box-scale"},
             {"anchors", "anchors"},
             {"masks", "masks"},
             {"text_scale", "scale"},
             {"text_precision", "decimals"},
             {"point_names", "keypoints"}},
            decoder);
  return decoder;
}

}  // namespace

SettingsLayer settings_from_model_proc(const std::filesystem::path& path, const Model& model) {
  const Yaml file = Yaml::load(path);
  if (!file.is_map()) file.fail_expecting("a model-proc object");
  file.expect_keys({"$schema", "json_schema_version", "input_preproc", "output_postproc"});
  SettingsLayer layer;
  if (const Yaml* inputs = file.find("input_preproc")) {
    for (const Yaml& entry : check_entry_limit(*inputs).list()) read_input(entry, layer);
  }
  if (const Yaml* outputs = file.find("output_postproc")) {
    for (const Yaml& entry : check_entry_limit(*outputs).list())
      layer.decoders.push_back(read_output(entry, path.parent_path(), model, layer));
  }
  return layer;
}

}  // namespace ocellus
