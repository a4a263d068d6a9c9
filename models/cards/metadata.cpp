// Reads settings from the metadata that exporters store with a model: Ultralytics' and OpenVINO's model_info.
#include <algorithm>

#include "models/cards/graph_clues.hpp"
#include "models/cards/labels.hpp"
#include "models/cards/model_info.hpp"
#include "models/cards/sources.hpp"
#include "models/support/text.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

/// Converts the output of Python's repr() to YAML. Lists, dicts and numbers are valid YAML already; strings
/// need double quotes, and tuples need square brackets.
std::string python_literal_as_yaml(std::string_view literal) {
  std::string yaml;
  char quote = 0;
  for (std::size_t i = 0; i < literal.size(); ++i) {
    const char character = literal[i];
    if (quote != 0 && character == '\\' && i + 1 < literal.size()) {
      if (literal[++i] != '\'') yaml += '\\';
      yaml += literal[i];
    } else if (character == quote || (quote == 0 && (character == '\'' || character == '"'))) {
      quote = quote == 0 ? character : '\0';
      yaml += '"';
    } else if (quote == 0 && (character == '(' || character == ')')) {
      yaml += character == '(' ? '[' : ']';
    } else {
      if (character == '"') yaml += '\\';
      yaml += character;
    }
  }
  return yaml;
}

/// Returns Ultralytics' metadata as a map, or a null value if the model has none.
Yaml ultralytics_metadata(const Model& model, const std::filesystem::path& file) {
  const RuntimeInfo& runtime_info = model.runtime_info();
  if (runtime_info.contains("onnx/names") && runtime_info.contains("onnx/stride")) {
    Yaml metadata{.kind = Yaml::Kind::map, .source = std::make_shared<std::string>(file.string())};
    for (const std::string key :
         {"task", "names", "imgsz", "stride", "head", "kpt_shape", "kpt_names", "end2end"}) {
      const auto entry = runtime_info.find("onnx/" + key);
      if (entry == runtime_info.end()) continue;
      metadata.keys.push_back(yaml_text(key, file.string()));
      metadata.items.push_back(
          yaml_value(python_literal_as_yaml(entry->second), message("metadata '{}'", key)));
    }
    for (const std::string key : {"description", "args"}) {
      const auto entry = runtime_info.find("onnx/" + key);
      if (entry == runtime_info.end()) continue;
      metadata.keys.push_back(yaml_text(key, file.string()));
      metadata.items.push_back(yaml_text(entry->second, file.string()));
    }
    return metadata;
  }
  if (file.extension() != ".xml") return {};
  // The original YOLOv5 and YOLOv9 name the file after the model. A card may have that name too.
  for (const std::filesystem::path& sidecar :
       {file.parent_path() / "metadata.yaml", std::filesystem::path(file).replace_extension(".yaml")}) {
    std::error_code unreadable;
    if (!std::filesystem::is_regular_file(sidecar, unreadable)) continue;
    Yaml metadata = Yaml::load(sidecar);
    if (metadata.is_map() && metadata.find("names") != nullptr && metadata.find("stride") != nullptr)
      return metadata;
  }
  return {};
}

/// The original YOLOv5 and YOLOv9 write only the stride and the names, so the outputs tell which it is.
std::string_view read_classic_head(const Model& model, std::int64_t classes, Settings& decoder) {
  const std::string origin = "the model's outputs";
  const PartialShape shape = model.output(0).shape();
  if (!shape.has_rank() || shape.rank() != 3)
    return shape.has_rank() && shape.rank() == 2 ? "classification" : "yolov5";
  const PartialShape last = model.outputs().back().shape();
  const bool has_masks = last.has_rank() && last.rank() == 4 && last[1] == 32;
  const std::int64_t extras = has_masks ? 32 : 0;
  if (shape[2] == classes + 5 + extras || shape[1] != classes + 4 + extras)
    return has_masks ? "yolov5-segment" : "yolov5";
  // YOLOv9's auxiliary branch, which is for training, comes before its main one.
  if (model.results().size() == 2 && !has_masks && last.compatible(shape))
    decoder.offer("output", yaml_text(model.output(1).any_name(), origin));
  decoder.offer("iou-threshold", "0.45", "YOLOv9's default");
  return has_masks ? "yolo-segment" : "yolo";
}

std::string_view ultralytics_decoder(const Yaml& metadata, const Model& model, Settings& decoder) {
  const Yaml* task = metadata.find("task");
  if (task == nullptr) return read_classic_head(model, std::ssize(metadata.at("names").items), decoder);
  // Older exports have no `head`, but their description names the architecture.
  const Yaml* head = metadata.find(metadata.find("head") != nullptr ? "head" : "description");
  const std::string architecture = head == nullptr ? "" : lower_case(split(head->scalar, '/').front());
  if (architecture.find("detr") != std::string::npos) return "rt-detr";
  if (metadata.find("head") == nullptr && task->scalar == "detect" && model.count("GridSample") > 0)
    return "rt-detr";
  constexpr std::array types{"yolo",           "yolo-segment",  "yolo-pose", "yolo-oriented",
                             "classification", "semantic-mask", "depth"};
  return types.at(task->choice({"detect", "segment", "pose", "obb", "classify", "semantic", "depth"}));
}

/// Whether the export gives one row for each object, by its training or with suppression built in.
bool is_end_to_end(const Yaml& metadata) {
  const Yaml* flag = metadata.find("end2end");
  if (flag != nullptr && lower_case(flag->scalar) == "true") return true;
  const Yaml* arguments = metadata.find("args");
  if (arguments == nullptr) return false;
  if (!arguments->is_map()) return arguments->scalar.find("'nms': True") != std::string::npos;
  const Yaml* nms = arguments->find("nms");
  return nms != nullptr && lower_case(nms->scalar) == "true";
}

void read_ultralytics_classes(const Yaml& metadata, std::string_view type, Settings& decoder) {
  // label_list() would treat a string as a file name, and a model's metadata must not make us read files.
  const Yaml& names = metadata.at("names");
  if (!names.is_list() && !names.is_map()) names.fail_expecting("a list or a map of names");
  Yaml labels = label_list(names, {});
  // The map of a model with one class holds 1 on that class, and 0 elsewhere.
  if (type == "semantic-mask" && labels.items.size() == 1)
    labels.items.insert(labels.items.begin(), yaml_text("background", names.where()));
  decoder.offer("class-count", std::to_string(labels.items.size()), names.where());
  decoder.offer("labels", std::move(labels));
  const Yaml* shape = metadata.find("kpt_shape");
  if (shape == nullptr) return;
  if (shape->list().size() != 2) shape->fail_expecting("[keypoints, values]");
  // Each class may name its keypoints, but the results have one list of names.
  if (const Yaml* by_class = metadata.find("kpt_names"); by_class != nullptr && by_class->items.size() == 1) {
    if (std::ssize(by_class->items[0].items) == shape->items[0].integer() && shape->items[0].integer() != 17)
      decoder.offer("keypoints", by_class->items[0]);
  }
  decoder.offer("keypoints", shape->items[0]);
  decoder.offer("keypoint-values", shape->items[1]);
}

/// Adds how Ultralytics' predictor resizes, which matters beyond `resize` for classifiers and free sizes.
void offer_predictor_resizing(const Yaml& metadata, Settings& input) {
  const std::string origin = "Ultralytics' predictor";
  if (metadata.find("task") == nullptr || metadata.find("imgsz") == nullptr) return;
  if (input.peek("resize")->scalar == "crop") {
    input.offer("crop-fraction", "1", origin);
    input.offer("antialias", "true", origin);
  } else if (input.peek("resize")->scalar == "letterbox") {
    input.offer("trim-padding", "true", origin);
    input.offer("multiple", metadata.at("stride"));
  }
}

SettingsLayer from_ultralytics(const Yaml& metadata, const Model& model) {
  SettingsLayer layer;
  if (!metadata.is_map()) return layer;
  const std::string origin = "Ultralytics metadata";
  const std::string_view type = ultralytics_decoder(metadata, model, layer.decoder());
  layer.input.offer("color", "RGB", origin);
  layer.input.offer("resize",
                    type == "classification"               ? "crop"
                    : type == "rt-detr" || type == "depth" ? "stretch"
                                                           : "letterbox",
                    origin);
  layer.input.offer("align", "center", origin);
  layer.input.offer("pad", "114", origin);
  // Only the classifiers of the original YOLOv5, which have no `task`, were trained with ImageNet's mean and
  // standard deviation.
  const bool imagenet = type == "classification" && metadata.find("task") == nullptr;
  layer.input.offer("mean", imagenet ? "[123.675, 116.28, 103.53]" : "0", origin);
  layer.input.offer("scale", imagenet ? "[58.395, 57.12, 57.375]" : "255", origin);
  if (const Yaml* size = metadata.find("imgsz")) {
    if (size->list().size() != 2) size->fail_expecting("[height, width]");
    layer.input.offer("height", size->items[0]);
    layer.input.offer("width", size->items[1]);
  }
  BuiltInPreprocessing::of(model).remove_from(layer.input);
  layer.decoder().offer("type", type, origin);
  if (is_end_to_end(metadata)) layer.decoder().offer("nms", "none", origin);
  read_ultralytics_classes(metadata, type, layer.decoder());
  return layer;
}

SettingsLayer from_model_info(const ModelInfo& info) {
  SettingsLayer layer;
  Settings decoder;
  read_model_info_decoder(info, decoder);
  if (decoder.has("type") || decoder.has("labels")) layer.decoders.push_back(decoder);
  const Yaml* type = decoder.peek("type");
  read_model_info_input(info, type != nullptr ? type->scalar : "", layer);
  return layer;
}

}  // namespace

SettingsLayer settings_from_metadata(const Model& model, const std::filesystem::path& file) {
  const ModelInfo info(model);
  const Yaml ultralytics = ultralytics_metadata(model, file);
  SettingsLayer first = from_ultralytics(ultralytics, model);
  SettingsLayer second = from_model_info(info);
  // Geti and model_api keep Ultralytics' metadata with a model whose preprocessing they have changed.
  if (info.is_from_geti() || info.is_embedded()) {
    std::swap(first, second);
  } else if (ultralytics.is_map()) {
    offer_predictor_resizing(ultralytics, first.input);
  }
  first.merge(second);
  return first;
}

}  // namespace ocellus
