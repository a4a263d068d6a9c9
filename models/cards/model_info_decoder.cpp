// The decoder that `model_info` describes.
#include <algorithm>
#include <string>
#include <vector>

#include "models/cards/labels.hpp"
#include "models/cards/model_info.hpp"
#include "models/support/text.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

constexpr const char* type_origin = "model_info/model_type";

bool is_among(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::count(words, word) > 0;
}

/// The outputs, without those that only explain a prediction.
Ports predicting_outputs(const Model& model) {
  Ports outputs = model.outputs();
  std::erase_if(outputs, [](const Port& port) {
    return port.has_name("saliency_map") || port.has_name("feature_vector");
  });
  return outputs.empty() ? model.outputs() : outputs;
}

std::size_t rank_of(const Port& port) { return port.shape().has_rank() ? port.shape().rank() : 0; }

Dimension last_size(const Port& port) {
  return rank_of(port) == 0 ? Dimension::dynamic() : port.shape()[rank_of(port) - 1];
}

const Port* output_with_name_part(const Ports& outputs, std::string_view part) {
  const auto found = std::ranges::find_if(outputs, [&](const Port& port) {
    return std::ranges::any_of(port.descriptor().names,
                               [&](const std::string& name) { return name.find(part) != std::string::npos; });
  });
  return found == outputs.end() ? nullptr : &*found;
}

void offer_output(std::string_view key, const Port* port, Settings& decoder) {
  if (port != nullptr) decoder.offer(key, yaml_text(port->any_name(), "the model's outputs"));
}

/// `labels` has an underscore for each space. Geti also writes the names as they are, in `label_info`.
void restore_spaces(const ModelInfo& info, Yaml& labels) {
  if (const auto label_info = info.find("label_info")) {
    const Yaml described = yaml_value(label_info->scalar, label_info->where());
    const Yaml* names = described.is_map() ? described.find("label_names") : nullptr;
    if (names == nullptr || names->items.size() != labels.items.size()) return;
    for (std::size_t i = 0; i < labels.items.size(); ++i) {
      std::string written = names->items[i].scalar;
      std::ranges::replace(written, ' ', '_');
      if (written == labels.items[i].scalar) labels.items[i].scalar = names->items[i].scalar;
    }
  } else if (info.is_ultralytics() && !info.is_for_dl_streamer() && !info.is_from_geti()) {
    for (Yaml& label : labels.items) std::ranges::replace(label.scalar, '_', ' ');
  }
}

std::optional<Yaml> labels_of(const ModelInfo& info) {
  std::optional<Yaml> labels = info.list("labels", info.is_for_dl_streamer() ? " \t\n,;" : " \t\n");
  if (labels) restore_spaces(info, *labels);
  return labels;
}

void prepend_label(const std::string& name, Yaml& labels) {
  labels.items.insert(labels.items.begin(), yaml_text(name, labels.where()));
}

/// Ultralytics writes one type for every task, so only the outputs and the ops tell. Returns "" if they do
/// not.
std::string_view ultralytics_head(const ModelInfo& info, Dimension classes) {
  const Model& model = info.model();
  if (info.type().ends_with("detr")) return "rt-detr";
  if (info.type().ends_with("pose")) return "yolo-pose";
  if (info.type().ends_with("obb")) return "yolo-oriented";
  if (info.type().ends_with("seg")) return "yolo-segment";
  if (model.count("RegionYolo") > 0) return "";
  const Port first = model.output(0);
  if (model.results().size() == 2)
    return rank_of(first) + rank_of(model.output(1)) == 7 ? "yolo-segment" : "";
  if (rank_of(first) == 2) return "classification";
  if (model.results().size() != 1 || rank_of(first) != 3) return "";
  if (!is_float(first.type())) return "semantic-mask";

  const Dimension values = first.shape()[1];
  const Dimension row = first.shape()[2];
  constexpr std::int64_t coco_pose = 17 * 3;
  if (row == 6 + coco_pose || (classes.is_static() && values == classes + 4 + coco_pose)) return "yolo-pose";
  if (model.count("Cos") > 0 && model.count("GridSample") == 0) return "yolo-oriented";
  const bool has_rows = row == 6 || (classes.is_static() && row == classes + 4 && values != classes + 4);
  if (!has_rows) return "yolo";
  // RT-DETR's rows have the shape of an end-to-end YOLO's, but other boxes. Only it samples its features.
  if (model.count("GridSample") > 0) return "rt-detr";
  const bool is_named = !is_among(info.type(), {"yolo", "yolov8"}) || info.is_for_dl_streamer();
  return is_named || model.count("TopK") + model.count("NonMaxSuppression") > 0 ? "yolo" : "";
}

void read_hierarchy(const ModelInfo& info, Settings& decoder) {
  const std::optional<Yaml> text = info.find("hierarchical_config");
  check(text.has_value(), "model_info/hierarchical is set, but there is no hierarchical_config");
  const Yaml config = yaml_value(text->scalar, text->where());
  const Yaml& heads = config.at("cls_heads_info");
  const Yaml& groups = heads.at("all_groups");
  // The decoder takes the groups' logits one after the other, which is how Geti lays them out.
  std::int64_t next = 0;
  const std::int64_t exclusive = heads.at("num_multiclass_heads").integer();
  for (std::int64_t i = 0; i < std::ssize(groups.list()); ++i) {
    const Yaml& group = groups.items[static_cast<std::size_t>(i)];
    const std::int64_t size = std::ssize(group.list());
    if ((size > 1) != (i < exclusive)) group.fail_expecting("several labels in a multi-class head, else one");
    if (i >= exclusive) continue;
    const Yaml& range = heads.at("head_idx_to_logits_range").at(std::to_string(i));
    if (range.list().size() != 2 || range.items[0].integer() != next ||
        range.items[1].integer() != next + size)
      range.fail_expecting(message("the logits from {} to {}", next, next + size));
    next += size;
  }
  decoder.offer("groups", groups);
  decoder.offer("parents", config.at("label_tree_edges"));
  Yaml names_by_id = heads.at("label_to_idx");
  std::swap(names_by_id.keys, names_by_id.items);
  if (!names_by_id.is_map()) names_by_id.fail_expecting("a number for each label");
  decoder.offer("labels", label_list(names_by_id, {}));
}

std::string_view read_classifier(const ModelInfo& info, std::optional<Yaml>& labels, Settings& decoder) {
  const Ports outputs = predicting_outputs(info.model());
  // An older model_api adds the top classes to the model that it saves, as further outputs.
  if (outputs.size() > 1) offer_output("output", output_with_name_part(outputs, "raw_scores"), decoder);
  if (info.flag("multilabel")) return "multi-label";
  if (info.flag("hierarchical")) {
    read_hierarchy(info, decoder);
    return "hierarchical";
  }
  if (const auto count = info.find("topk")) decoder.offer("top-k", *count);
  // TensorFlow's ImageNet classifiers have a class before the thousand, which model_api calls this.
  if (labels && labels->items.size() == 1000 && last_size(outputs.front()) == 1001)
    prepend_label("other", *labels);
  return "classification";
}

std::string_view read_box_outputs(const ModelInfo& info, Settings& decoder) {
  const Ports outputs = predicting_outputs(info.model());
  if (outputs.size() == 1 && last_size(outputs.front()) == 7) return "ssd";
  const Port* boxes = output_with_name_part(outputs, "bboxes");
  const Port* scores = output_with_name_part(outputs, "scores");
  offer_output("class-ids", output_with_name_part(outputs, "labels"), decoder);
  if (boxes != nullptr && scores != nullptr) {
    offer_output("boxes", boxes, decoder);
    offer_output("scores", scores, decoder);
    decoder.offer("coordinates", "normalized", type_origin);
  } else {
    const auto with_scores = std::ranges::find(outputs, Dimension(5), last_size);
    if (with_scores != outputs.end()) offer_output("boxes", &*with_scores, decoder);
  }
  decoder.offer("box-format", "corners", type_origin);
  return "boxes-labels";
}

std::string_view read_segmentation(const ModelInfo& info, std::optional<Yaml>& labels, Settings& decoder) {
  if (const auto blur = info.find("blur_strength"); blur && blur->number() != -1)
    decoder.refuse("type",
                   message("{} is {}, and blurring a mask is not supported", blur->where(), blur->scalar));
  if (!labels || info.type() != "segmentation") return "semantic-mask";
  // model_api's labels leave out the background, which is class 0.
  const Port maps = predicting_outputs(info.model()).front();
  const Dimension classes = rank_of(maps) == 4 ? maps.shape()[1] : Dimension::dynamic();
  const bool names_background =
      lower_case(labels->items.front().scalar).find("background") != std::string::npos;
  if (classes.is_static() && classes != 1 ? classes == std::ssize(labels->items) + 1 : !names_background)
    prepend_label("background", *labels);
  return "semantic-mask";
}

/// Returns the decoder's type, or "" if the metadata does not settle it.
std::string_view read_task(const ModelInfo& info, std::optional<Yaml>& labels, Settings& decoder) {
  const std::string& type = info.type();
  if (is_among(type, {"classification", "label"})) return read_classifier(info, labels, decoder);
  if (is_among(type, {"ssd", "detectionoutput", "boxeslabels", "boxes"}))
    return read_box_outputs(info, decoder);
  if (is_among(type, {"segmentation", "semanticmask"})) return read_segmentation(info, labels, decoder);
  if (is_among(type, {"maskrcnn", "detrinstseg"})) {
    // The first label is a placeholder, unless the model counts the background itself.
    if (predicting_outputs(info.model()).size() == 3) decoder.offer("class-offset", "1", type_origin);
    decoder.offer("mask-area", type == "maskrcnn" ? "box" : "image", type_origin);
    return "mask-rcnn";
  }
  if (type == "keypointdetection") {
    if (labels) decoder.offer("keypoints", *labels);
    if (const auto softmax = info.find("apply_softmax"))
      decoder.offer("activation", info.flag("apply_softmax") ? "softmax" : "none", softmax->where());
    return "simcc";
  }
  if (type == "yolox") return "yolox";
  if (type == "yolov7") return "yolov5";
  if (!info.is_ultralytics()) return "";
  const std::string_view head =
      ultralytics_head(info, labels ? std::ssize(labels->items) : Dimension::dynamic());
  if (head == "semantic-mask" && labels && labels->items.size() == 1) prepend_label("background", *labels);
  return head;
}

void read_suppression(const ModelInfo& info, std::string_view type, Settings& decoder) {
  if (const auto limit = info.find("iou_threshold")) decoder.offer("iou-threshold", *limit);
  const bool is_end_to_end = info.type().starts_with("yolov10") || info.type().starts_with("yolov26");
  if (info.is_for_dl_streamer() && !is_end_to_end && (type.starts_with("yolo") || type == "mask-rcnn")) {
    decoder.offer("nms", "across-classes", type_origin);
    decoder.offer("iou-threshold", "0.4", type_origin);
  }
  // Of model_api's types, only YOLOX suppresses across classes unless it is told otherwise.
  const bool is_yolox = type == "yolox";
  const bool across = info.find("agnostic_nms") ? info.flag("agnostic_nms") : is_yolox;
  if (is_yolox) decoder.offer("iou-threshold", "0.65", type_origin);
  const std::optional<Yaml> execute = info.find("nms_execute");
  if (execute ? !info.flag("nms_execute") : !(across && type.starts_with("yolo"))) return;
  decoder.offer("nms", across ? "across-classes" : "per-class", execute ? execute->where() : type_origin);
  if (const auto most = info.find("nms_max_predictions")) {
    decoder.offer("max-objects", most->integer() == 0 ? "100000" : std::to_string(most->integer()),
                  most->where());
  } else if (!type.starts_with("yolo")) {
    decoder.offer("max-objects", "200", type_origin);
  }
}

}  // namespace

void read_model_info_decoder(const ModelInfo& info, Settings& decoder) {
  std::optional<Yaml> labels = labels_of(info);
  // Metadata must not make us read other files.
  if (const auto path = info.find("path_to_labels"))
    decoder.refuse("labels",
                   message("{} names the file '{}', which is not read", path->where(), path->scalar));
  const std::string_view type = read_task(info, labels, decoder);
  if (!type.empty()) {
    decoder.offer("type", type, type_origin);
  } else if (const auto written = info.find("model_type")) {
    decoder.refuse(
        "type",
        message(fmt::runtime(info.is_ultralytics()
                                 ? "{} is '{}' for every task, and no metadata.yaml is beside the model"
                                 : "{} is '{}', which is not supported"),
                type_origin, written->scalar));
  }
  if (const Ports outputs = predicting_outputs(info.model());
      outputs.size() == 1 && info.model().results().size() > 1) {
    offer_output("output", &outputs.front(), decoder);
  }
  if (labels) {
    decoder.offer("labels", *labels);
    decoder.offer("class-count", std::to_string(labels->items.size()), labels->where());
  }
  // Exporters write a threshold even for the types that model_api applies none to.
  const auto threshold = info.find("confidence_threshold");
  if (threshold && !is_among(type, {"classification", "semantic-mask"}))
    decoder.offer("threshold", *threshold);
  read_suppression(info, type, decoder);
}

}  // namespace ocellus
