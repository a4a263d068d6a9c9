// Reads DL Streamer's model-proc files. They are JSON, which the YAML parser also reads, and which gives
// errors a line and a column.
#include "models/cards/labels.hpp"
#include "models/cards/sources.hpp"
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
/// `range`, and then become (x - mean) / std.
void read_normalisation(const Yaml& params, Settings& input) {
  const Yaml* range = params.find("range");
  if (range == nullptr && params.find("mean") == nullptr && params.find("std") == nullptr) return;
  const std::vector<float> bounds = range != nullptr ? numbers_of(*range) : std::vector<float>{0, 255};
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
  params.expect_keys({"resize", "crop", "color_space", "range", "mean", "std", "padding"});
  if (const Yaml* crop = params.find("crop")) {
    if (crop->text() != "central") crop->fail_expecting("'central', the only crop that is supported");
    input.offer("resize", "crop", crop->where());
  }
  if (const Yaml* resize = params.find("resize")) {
    input.offer(
        "resize",
        translated(*resize,
                   {{"no", "stretch"}, {"no-aspect-ratio", "stretch"}, {"aspect-ratio", "letterbox"}}),
        resize->where());
  }
  if (const Yaml* color = params.find("color_space")) {
    input.offer("color", translated(*color, {{"RGB", "RGB"}, {"BGR", "BGR"}, {"GRAYSCALE", "GRAY"}}),
                color->where());
  }
  if (const Yaml* padding = params.find("padding")) {
    for (const char* border : {"stride", "stride_x", "stride_y"}) {
      const Yaml* size = padding->find(border);
      if (size != nullptr && size->number() != 0) size->fail("a border around the image is not supported");
    }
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
    layer.constants.offer(entry.at("layer_name").text(), constant, format->where());
  } else if (const Yaml* params = entry.find("params")) {
    read_image_params(*params, layer.input);
  }
}

/// Older files put tensor_to_ or tensor_to_bbox_ before a converter's name.
std::string_view decoder_type(Yaml converter) {
  for (const std::string_view prefix : {"tensor_to_", "bbox_"}) {
    if (converter.text().starts_with(prefix)) converter.scalar.erase(0, prefix.size());
  }
  return translated(converter, {{"detection_output", "ssd"},
                                {"ssd", "ssd"},
                                {"boxes_labels", "boxes-labels"},
                                {"boxes", "boxes-labels"},
                                {"atss", "boxes-labels"},
                                {"label", "classification"},
                                {"text", "regression"},
                                {"raw_data_copy", "embedding"},
                                {"semantic_mask", "semantic-mask"},
                                {"keypoints_hrnet", "heatmaps"},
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
                                {"yolo_v8_seg", "yolo-segment"},
                                {"yolo_v11_seg", "yolo-segment"},
                                {"yolo_v8_obb", "yolo-oriented"},
                                {"yolo_v11_obb", "yolo-oriented"}});
}

void read_label_method(const Yaml& method, Settings& decoder) {
  const std::string_view type = translated(method, {{"max", "classification"},
                                                    {"softmax", "classification"},
                                                    {"compound", "multi-label"},
                                                    {"index", "indices"}});
  decoder.offer("type", type, method.where());
  decoder.offer("activation", method.scalar == "softmax" ? "softmax" : "none", method.where());
}

Yaml numbered_labels(const Yaml& count) {
  if (count.integer() < 1 || count.integer() > 100'000) count.fail_expecting("a number of classes");
  std::vector<std::string> labels;
  while (std::ssize(labels) < count.integer()) labels.push_back(std::to_string(labels.size()));
  return yaml_list(labels, count.where());
}

Settings read_output(const Yaml& entry, const std::filesystem::path& folder) {
  Settings decoder;
  if (const Yaml* converter = entry.find("converter")) {
    const std::string_view type = decoder_type(*converter);
    const Yaml* method = entry.find("method");
    if (type == "classification" && method != nullptr) read_label_method(*method, decoder);
    decoder.offer("type", type, converter->where());
  }
  for (const char* key : {"labels", "labels_file"}) {
    const Yaml* labels = entry.find(key);
    if (labels == nullptr || (labels->is_list() && labels->items.empty())) continue;
    decoder.offer("labels", label_list(*labels, folder));
  }
  if (const Yaml* classes = entry.find("classes")) decoder.offer("labels", numbered_labels(*classes));
  if (const Yaml* sigmoid = entry.find("output_sigmoid_activation")) {
    decoder.offer("activation", sigmoid->boolean() ? "sigmoid" : "none", sigmoid->where());
  }
  copy_keys(entry,
            {{"layer_name", "output"},
             {"attribute_name", "name"},
             {"threshold", "threshold"},
             {"iou_threshold", "iou-threshold"},
             {"anchors", "anchors"},
             {"masks", "masks"},
             {"text_scale", "scale"},
             {"text_precision", "decimals"},
             {"point_names", "keypoints"}},
            decoder);
  return decoder;
}

}  // namespace

SettingsLayer settings_from_model_proc(const std::filesystem::path& path) {
  const Yaml file = Yaml::load(path);
  if (!file.is_map()) file.fail_expecting("a model-proc object");
  file.expect_keys({"$schema", "json_schema_version", "input_preproc", "output_postproc"});
  SettingsLayer layer;
  if (const Yaml* inputs = file.find("input_preproc")) {
    for (const Yaml& entry : check_entry_limit(*inputs).list()) read_input(entry, layer);
  }
  if (const Yaml* outputs = file.find("output_postproc")) {
    for (const Yaml& entry : check_entry_limit(*outputs).list())
      layer.decoders.push_back(read_output(entry, path.parent_path()));
  }
  return layer;
}

}  // namespace ocellus
