// Reads settings from the metadata that exporters store with a model: Ultralytics' and OpenVINO's model_info.
#include <algorithm>

#include "models/cards/labels.hpp"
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
    for (const std::string key : {"task", "names", "imgsz", "head", "kpt_shape"}) {
      const auto entry = runtime_info.find("onnx/" + key);
      if (entry == runtime_info.end()) continue;
      metadata.keys.push_back(yaml_text(key, file.string()));
      metadata.items.push_back(
          yaml_value(python_literal_as_yaml(entry->second), message("metadata '{}'", key)));
    }
    if (const auto entry = runtime_info.find("onnx/description"); entry != runtime_info.end()) {
      metadata.keys.push_back(yaml_text("description", file.string()));
      metadata.items.push_back(yaml_text(entry->second, file.string()));
    }
    return metadata;
  }
  const std::filesystem::path sidecar = file.parent_path() / "metadata.yaml";
  std::error_code unreadable;
  if (file.extension() != ".xml" || !std::filesystem::is_regular_file(sidecar, unreadable)) return {};
  Yaml metadata = Yaml::load(sidecar);
  const bool is_ultralytics =
      metadata.is_map() && metadata.find("names") != nullptr && metadata.find("stride") != nullptr;
  return is_ultralytics ? metadata : Yaml();
}

std::string_view ultralytics_decoder(const Yaml& metadata, const Model& model) {
  const Yaml* task = metadata.find("task");
  if (task == nullptr) {
    const PartialShape shape = model.output(0).shape();
    return shape.has_rank() && shape.rank() == 2 ? "classification" : "yolov5";
  }
  // Older exports have no `head`, but their description names the architecture.
  const Yaml* head = metadata.find(metadata.find("head") != nullptr ? "head" : "description");
  const std::string architecture = head == nullptr ? "" : lower_case(split(head->scalar, '/').front());
  if (architecture.find("detr") != std::string::npos) return "rt-detr";
  constexpr std::array types{"yolo", "yolo-segment", "yolo-pose", "yolo-oriented", "classification"};
  return types.at(task->choice({"detect", "segment", "pose", "obb", "classify"}));
}

SettingsLayer from_ultralytics(const Yaml& metadata, const Model& model) {
  SettingsLayer layer;
  if (!metadata.is_map()) return layer;
  const std::string origin = "Ultralytics metadata";
  const std::string_view type = ultralytics_decoder(metadata, model);
  layer.input.offer("color", "RGB", origin);
  layer.input.offer("resize",
                    type == "classification" ? "crop"
                    : type == "rt-detr"      ? "stretch"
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
  layer.decoder().offer("type", type, origin);
  // label_list() would treat a string as a file name, and a model's metadata must not make us read files.
  const Yaml& names = metadata.at("names");
  if (!names.is_list() && !names.is_map()) names.fail_expecting("a list or a map of names");
  layer.decoder().offer("labels", label_list(names, {}));
  if (const Yaml* shape = metadata.find("kpt_shape")) {
    if (shape->list().size() != 2) shape->fail_expecting("[keypoints, values]");
    layer.decoder().offer("keypoints", shape->items[0]);
    layer.decoder().offer("keypoint-values", shape->items[1]);
  }
  return layer;
}

/// The `model_info` section of an IR file's rt_info, which Intel Geti also writes into ONNX metadata.
class ModelInfo {
 public:
  explicit ModelInfo(const Model& model) : model_(&model) {}

  std::optional<Yaml> find(std::string_view key) const {
    const std::string path = message("model_info/{}", key);
    auto entry = model_->runtime_info().find(path);
    if (entry == model_->runtime_info().end())
      entry = model_->runtime_info().find(message("onnx/model_info {}", key));
    if (entry == model_->runtime_info().end() || trimmed(entry->second).empty()) return std::nullopt;
    return yaml_text(std::string(trimmed(entry->second)), path);
  }

  std::optional<Yaml> words(std::string_view key) const {
    const std::optional<Yaml> value = find(key);
    if (!value) return std::nullopt;
    std::vector<std::string> words = split(value->scalar, ' ');
    std::erase(words, "");
    return yaml_list(words, value->where());
  }

  bool flag(std::string_view key) const {
    const std::optional<Yaml> value = find(key);
    return value && value->boolean();
  }

  /// Maps a `model_type` to a decoder type. Returns "" for an unknown one.
  std::string_view decoder_type(std::string type) const {
    std::erase_if(type, [](char character) { return character == '_' || character == '-'; });
    const PartialShape first = model_->output(0).shape();
    const bool flat = first.has_rank() && first.rank() == 2;
    if (type == "ssd") return model_->results().size() == 1 && !flat ? "ssd" : "boxes-labels";
    if (type == "classification") return flag("multilabel") ? "multi-label" : "classification";
    if (type == "segmentation") return "semantic-mask";
    if (type == "yolox") return "yolox";
    if (type == "yolov7") return "yolov5";
    if (type == "rtdetr") return "rt-detr";
    if (!type.starts_with("yolo")) return "";
    if (type.ends_with("pose")) return "yolo-pose";
    if (type.ends_with("obb")) return "yolo-oriented";
    if (model_->results().size() == 2) return "yolo-segment";
    return flat ? "classification" : "yolo";
  }

 private:
  const Model* model_;
};

void read_model_info_input(const ModelInfo& info, std::string_view type, Settings& input) {
  if (const auto resize = info.find("resize_type")) {
    constexpr std::array fits{"stretch", "crop", "letterbox", "letterbox"};
    const std::size_t kind = resize->choice({"standard", "crop", "fit_to_window", "fit_to_window_letterbox"});
    input.offer("resize", fits.at(kind), resize->where());
    input.offer("align", resize->scalar == "fit_to_window" ? "top-left" : "center", resize->where());
  }
  if (const auto reverse = info.find("reverse_input_channels")) {
    input.offer("color", reverse->boolean() ? "RGB" : "BGR", reverse->where());
  }
  if (const auto pad = info.find("pad_value")) input.offer("pad", *pad);
  if (const auto mean = info.words("mean_values")) input.offer("mean", *mean);
  if (const auto scale = info.words("scale_values")) input.offer("scale", *scale);
  if (auto layout = info.find("layout")) {
    // The layout may be prefixed with the input's name, as in "image:NCHW".
    layout->scalar.erase(0, layout->scalar.rfind(':') + 1);
    input.offer("layout", *layout);
  }
  if (type.starts_with("yolo")) input.offer("resize", "letterbox", "model_info/model_type");
  input.offer_all(plain_bgr_input("model_info's default").input);
}

SettingsLayer from_model_info(const Model& model) {
  const ModelInfo info(model);
  const std::optional<Yaml> model_type = info.find("model_type");
  SettingsLayer layer;
  if (!model_type) return layer;
  const std::string_view type = info.decoder_type(lower_case(model_type->scalar));
  read_model_info_input(info, type, layer.input);

  Settings& decoder = layer.decoder();
  if (!type.empty()) decoder.offer("type", type, model_type->where());
  if (auto labels = info.words("labels")) {
    for (Yaml& label : labels->items) std::ranges::replace(label.scalar, '_', ' ');
    decoder.offer("labels", *labels);
  }
  // Single-label classification has no threshold, although exporters still write one.
  const auto threshold = info.find("confidence_threshold");
  if (threshold && type != "classification") decoder.offer("threshold", *threshold);
  if (const auto iou_threshold = info.find("iou_threshold")) {
    decoder.offer("iou-threshold", *iou_threshold);
  }
  return layer;
}

}  // namespace

SettingsLayer settings_from_metadata(const Model& model, const std::filesystem::path& file) {
  SettingsLayer layer = from_ultralytics(ultralytics_metadata(model, file), model);
  layer.merge(from_model_info(model));
  return layer;
}

}  // namespace ocellus
