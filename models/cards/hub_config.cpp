// Reads the files that transformers and timm keep beside a model: config.json and preprocessor_config.json.
#include <algorithm>
#include <array>

#include "models/cards/image_processors.hpp"
#include "models/cards/model_folder.hpp"
#include "models/cards/sources.hpp"
#include "models/support/text.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

/// This keeps a small file from asking for a huge list.
constexpr std::int64_t max_unnamed_classes = 1 << 16;

bool is_one_of(std::string_view type, std::string_view types) {
  return std::ranges::count(split(types, ' '), type) > 0;
}

std::string text_member(const Yaml& object, std::string_view key) {
  const Yaml* value = json_member(object, key);
  return value == nullptr ? "" : value->text();
}

/// Returns timm's `pretrained_cfg`, which old files have at their top level, or nullptr for another library.
const Yaml* timm_section(const Yaml& config) {
  if (config.find("architecture") == nullptr) return nullptr;
  if (const Yaml* section = json_member(config, "pretrained_cfg")) return section;
  return config.find("input_size") != nullptr && config.find("crop_pct") != nullptr ? &config : nullptr;
}

/// Converts a list, or a map from class numbers, to a list. A class with no name is named by its number.
Yaml hub_labels(const Yaml& names) {
  if (!names.is_list() && !names.is_map()) names.fail_expecting("a list or a map of labels");
  std::vector<std::string> labels;
  for (std::size_t i = 0; i < names.items.size(); ++i) {
    const std::int64_t id = names.is_map() ? names.keys[i].integer() : static_cast<std::int64_t>(i);
    if (id < 0 || id >= std::ssize(names.items) + max_unnamed_classes)
      names.fail(message("{} is not a class number", id));
    while (std::ssize(labels) <= id) labels.push_back(std::to_string(labels.size()));
    const Yaml& name = names.items[i];
    if (!name.is_null() && !trimmed(name.text()).empty()) labels[static_cast<std::size_t>(id)] = name.text();
  }
  return yaml_list(labels, names.where());
}

/// Chooses the decoder. The outputs come first, because a checkpoint can be exported for another task than
/// its own.
class HubDecoder {
 public:
  HubDecoder(const Yaml& config, const Model& model)
      : config_(config), model_(model), model_type_(text_member(config, "model_type")) {}

  Settings settings() {
    const std::string task = architecture();
    const bool gives_features =
        has_output("image_embeds") || has_output("pooler_output") || has_output("last_hidden_state");
    if ((gives_features && !has_output("logits")) || is_without_head()) {
      offer_embedding();
      return decoder_;
    }
    if (task.ends_with("ForObjectDetection") || (task.empty() && has_output("pred_boxes"))) {
      offer_detector();
    } else if (task.ends_with("ForSemanticSegmentation")) {
      offer("type", "semantic-mask");
    } else if (task.find("ForImageClassification") != std::string::npos || timm_section(config_) != nullptr) {
      offer_classifier();
    } else if (task.empty()) {
      config_.fail("has no 'architectures' to tell the model's task");
    } else {
      config_.at("architectures").fail(message("the task of '{}' is not supported", task));
    }
    if (has_output("logits")) offer("output", "logits");
    if (const Yaml* names = label_names()) decoder_.offer("labels", hub_labels(*names));
    return decoder_;
  }

 private:
  void offer(std::string_view key, std::string_view text) { decoder_.offer(key, text, *config_.source); }

  bool has_output(std::string_view name) const {
    return std::ranges::any_of(model_.outputs(), [&](const Port& port) { return port.has_name(name); });
  }

  std::string architecture() const {
    const Yaml* all = json_member(config_, "architectures");
    return all == nullptr || all->list().empty() ? "" : all->items.front().text();
  }

  const Yaml* label_names() const {
    for (const std::string_view key : {"id2label", "label_names", "labels"}) {
      if (key != "id2label" && timm_section(config_) == nullptr) break;
      if (const Yaml* names = json_member(config_, key); names != nullptr && !names->items.empty())
        return names;
    }
    return nullptr;
  }

  /// The number of values in the first output if it is a vector for each image, and otherwise unknown.
  Dimension vector_size() const {
    const PartialShape shape = model_.output(0).shape();
    return shape.has_rank() && shape.rank() == 2 ? shape[1] : Dimension::dynamic();
  }

  bool is_without_head() const {
    if (timm_section(config_) == nullptr) {
      const std::string name = architecture();
      return name.ends_with("Model") || name.ends_with("ModelWithProjection");
    }
    const Yaml* classes = json_member(config_, "num_classes");
    const Yaml* features = json_member(config_, "num_features");
    if (classes == nullptr) return false;
    if (classes->integer() == 0) return true;
    if (vector_size().compatible(classes->integer())) return false;
    if (features != nullptr && vector_size() == features->integer()) return true;
    classes->fail(
        message("there are {} classes, but the model gives {} values", classes->integer(), vector_size()));
  }

  void offer_classifier() {
    const Yaml* problem = json_member(config_, "problem_type");
    constexpr std::array types{"classification", "multi-label", "regression"};
    std::size_t type =
        problem == nullptr
            ? 0
            : problem->choice({"single_label_classification", "multi_label_classification", "regression"});
    // transformers' pipeline takes the sigmoid of a lone score.
    const Yaml* names = label_names();
    if (type == 0 && (vector_size() == 1 || (names != nullptr && names->items.size() == 1))) type = 1;
    offer("type", types.at(type));
  }

  void offer_detector() {
    offer("type", "detr");
    if (is_one_of(model_type_, "detr table-transformer yolos")) return offer("activation", "softmax");
    const bool keeps_100 = is_one_of(model_type_, "conditional_detr dab-detr deformable_detr lw_detr");
    if (!keeps_100 && !is_one_of(model_type_, "rt_detr rt_detr_v2 d_fine deimv2 rf_detr"))
      config_.fail(message("detectors of the model type '{}' are not supported", model_type_));
    const Yaml* focal = json_member(config_, "use_focal_loss");
    offer("activation", focal == nullptr || focal->boolean() ? "sigmoid" : "softmax");
    const Yaml* queries = json_member(config_, "num_queries");
    offer("max-objects", keeps_100 ? "100" : queries == nullptr ? "300" : queries->text());
  }

  void offer_embedding() {
    offer("type", "embedding");
    // These models' pooler is a layer that most checkpoints lack, and that is then exported with random
    // weights.
    const bool has_idle_pooler = is_one_of(model_type_, "vit deit") && has_output("last_hidden_state");
    if (has_output("image_embeds")) return offer("output", "image_embeds");
    if (has_output("pooler_output") && !has_idle_pooler) return offer("output", "pooler_output");
    decoder_.offer("output", yaml_text(has_output("last_hidden_state") ? "last_hidden_state"
                                                                       : model_.output(0).any_name(),
                                       *config_.source));
    const PartialShape shape = model_.output(decoder_.peek("output")->scalar).shape();
    if (shape.has_rank() && shape.rank() == 2) return;
    // The poolers of the other types have weights of their own, so the user must choose a substitute.
    if (is_one_of(model_type_, "vit deit vit_msn dinov2 dinov2_with_registers dinov3_vit"))
      offer("pool", "cls");
    if (is_one_of(
            model_type_,
            "resnet regnet bit mobilenet_v1 mobilenet_v2 efficientnet levit swin swinv2 focalnet ijepa")) {
      offer("pool", "mean");
    }
  }

  const Yaml& config_;
  const Model& model_;
  std::string model_type_;
  Settings decoder_;
};

/// Returns config.json if transformers or timm wrote it. Other programs use that file name too.
std::optional<Yaml> load_hub_config(const std::filesystem::path& file) {
  std::optional<Yaml> config = load_neighbour(file, "config.json");
  const bool is_known = config && config->is_map() &&
                        (config->find("model_type") != nullptr || config->find("architectures") != nullptr ||
                         timm_section(*config) != nullptr);
  return is_known ? config : std::nullopt;
}

std::optional<Yaml> load_image_processor(const std::filesystem::path& file) {
  const std::optional<Yaml> processors = load_neighbour(file, "processor_config.json");
  if (const Yaml* nested = processors ? json_member(*processors, "image_processor") : nullptr) return *nested;
  return load_neighbour(file, "preprocessor_config.json");
}

SettingsLayer hub_input(const std::optional<Yaml>& config, const Model& model,
                        const std::filesystem::path& file, const Settings& given) {
  if (const Yaml* timm = config ? timm_section(*config) : nullptr) return {timm_input(*timm, given)};
  const std::optional<Yaml> processor = load_image_processor(file);
  if (!processor) {
    if (config) config->fail("there is no preprocessor_config.json beside it");
    return {};
  }
  SettingsLayer layer{
      image_processor_input(*processor, config ? text_member(*config, "model_type") : "", given)};
  if (std::ranges::any_of(model.inputs(), [](const Port& port) { return port.has_name("pixel_mask"); })) {
    const bool pads = layer.input.peek("resize")->scalar == "letterbox";
    layer.constants.offer("pixel_mask", pads ? "padding-mask" : "image-mask", *processor->source);
  }
  return layer;
}

}  // namespace

HubSettings settings_from_hub_files(const Model& model, const std::filesystem::path& file,
                                    const Settings& given) {
  HubSettings found;
  const auto attempt = [](std::string& problem, const auto& read) {
    try {
      read();
    } catch (const Error& error) {
      if (problem.empty()) problem = error.what();
    }
  };
  std::optional<Yaml> config;
  attempt(found.decoder_problem, [&] { config = load_hub_config(file); });
  found.input_problem = found.decoder_problem;
  attempt(found.input_problem, [&] { found.layer = hub_input(config, model, file, given); });
  // optimum's exports leave every dimension free, so the shape does not tell where the channels are.
  if (config || found.layer.input.has("color")) found.layer.input.offer("layout", "NCHW", "PyTorch's layout");
  if (config)
    attempt(found.decoder_problem, [&] { found.layer.decoder() = HubDecoder(*config, model).settings(); });
  return found;
}

}  // namespace ocellus
