#include "models/decoders/decoders.hpp"

#include <algorithm>
#include <mutex>

#include "models/decoders/registered.hpp"
#include "models/results/editing.hpp"
#include "models/support/text.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

struct DecoderType {
  std::string_view name;
  DecoderPtr (*make)(DecoderSetup&);
  /// The card keys that it accepts besides `type`, separated by spaces.
  std::string_view keys;
  /// The keys that it shares with others of its kind.
  std::string_view common_keys;
};

constexpr std::string_view detector_keys = "labels threshold nms iou-threshold max-objects box-scale";

constexpr std::array decoder_types{
    DecoderType{"yolox", make_yolox_decoder, "output strides", detector_keys},
    DecoderType{"yunet", make_yunet_decoder, "", detector_keys},
    DecoderType{"yolo", make_yolo_decoder, "output coordinates box-format", detector_keys},
    DecoderType{"yolo-pose", make_yolo_pose_decoder, "output keypoints keypoint-values limbs box-format",
                detector_keys},
    DecoderType{"yolo-segment", make_yolo_segment_decoder, "output prototypes box-format", detector_keys},
    DecoderType{"yolo-oriented", make_yolo_oriented_decoder, "output", detector_keys},
    DecoderType{"yolov5", make_yolov5_decoder, "output coordinates", detector_keys},
    DecoderType{"yolov5-segment", make_yolo_segment_decoder, "output prototypes", detector_keys},
    DecoderType{"yolov5-grids", make_anchor_grid_decoder, "anchors masks activation class-activation layout",
                detector_keys},
    DecoderType{"yolov3", make_anchor_grid_decoder, "anchors masks activation class-activation layout",
                detector_keys},
    DecoderType{"yolov2", make_anchor_grid_decoder, "anchors activation class-activation layout",
                detector_keys},
    DecoderType{"yolov7", make_yolov7_decoder, "output coordinates box-format last-column", detector_keys},
    DecoderType{"ssd", make_ssd_decoder, "output", detector_keys},
    DecoderType{"boxes-labels", make_boxes_labels_decoder,
                "boxes scores class-ids class-offset coordinates box-format", detector_keys},
    DecoderType{"boxes-scores", make_boxes_scores_decoder, "boxes scores coordinates box-format activation",
                detector_keys},
    DecoderType{"mask-rcnn", make_mask_rcnn_decoder,
                "boxes scores class-ids class-offset coordinates box-format masks mask-area", detector_keys},
    DecoderType{"ultraface", make_ultraface_decoder, "boxes scores", detector_keys},
    DecoderType{"detr", make_detr_decoder, "boxes logits activation", detector_keys},
    DecoderType{"rt-detr", make_rt_detr_decoder, "output", detector_keys},
    DecoderType{"blobs", make_blob_decoder, "output min-area", detector_keys},
    DecoderType{"openpose", make_openpose_decoder, "heatmaps fields labels threshold keypoints limbs"},
    DecoderType{"torchvision", make_torchvision_decoder, "keypoints limbs", detector_keys},
    DecoderType{"classification", make_classification_decoder,
                "output name labels activation top-k threshold thresholds extra-values"},
    DecoderType{"multi-label", make_multi_label_decoder, "output name labels activation threshold"},
    DecoderType{"hierarchical", make_hierarchical_decoder, "output name labels groups parents threshold"},
    DecoderType{"regression", make_regression_decoder, "output name labels scale decimals"},
    DecoderType{"embedding", make_embedding_decoder, "output name pool"},
    DecoderType{"ctc", make_ctc_decoder, "output name labels blank threshold"},
    DecoderType{"indices", make_indices_decoder, "output name labels"},
    DecoderType{"heatmaps", make_heatmap_decoder, "output keypoints limbs"},
    DecoderType{"landmarks", make_landmarks_decoder, "output keypoints limbs coordinates"},
    DecoderType{"simcc", make_simcc_decoder, "x y keypoints limbs activation"},
    DecoderType{"depth", make_depth_decoder, "output name cells"},
    DecoderType{"openseeface", make_openseeface_decoder, "output keypoints limbs"},
    DecoderType{"semantic-mask", make_semantic_mask_decoder, "output labels activation threshold"},
};

/// The registry of decoder types: the built-in ones, and those that the application has registered.
class DecoderRegistry {
 public:
  struct Entry {
    std::string name;
    std::function<DecoderPtr(DecoderSetup&)> make;
    std::vector<std::string> keys;
  };

  static DecoderRegistry& instance() {
    // The registry is never destroyed, because a factory's code may be in a library that is unloaded before
    // the process exits.
    static auto* const registry = new DecoderRegistry;
    return *registry;
  }

  void add(Entry entry) {
    const std::scoped_lock lock(mutex_);
    check(std::ranges::count(entries_, entry.name, &Entry::name) == 0, "there is already a decoder '{}'",
          entry.name);
    entry.keys.insert(entry.keys.begin(), "type");
    entries_.push_back(std::move(entry));
  }

  /// The pointers stay valid without the lock, because entries never move or change.
  std::vector<const Entry*> entries() const {
    const std::scoped_lock lock(mutex_);
    std::vector<const Entry*> all;
    for (const Entry& entry : entries_) all.push_back(&entry);
    return all;
  }

 private:
  DecoderRegistry() {
    for (const DecoderType& type : decoder_types) {
      std::vector<std::string> keys = split(message("{} {}", type.keys, type.common_keys), ' ');
      std::erase(keys, "");
      add({std::string(type.name), type.make, std::move(keys)});
    }
  }

  mutable std::mutex mutex_;
  std::deque<Entry> entries_;
};

/// Runs several decoders and merges their results, for a model with several heads.
class MultiHeadDecoder final : public Decoder {
 public:
  explicit MultiHeadDecoder(std::vector<DecoderPtr> parts) : parts_(std::move(parts)) {}

  bool finds_objects() const override { return std::ranges::any_of(parts_, &Decoder::finds_objects); }

  Labels labels() const override {
    Labels all;
    for (const DecoderPtr& part : parts_) std::ranges::move(part->labels(), std::back_inserter(all));
    return all;
  }

  Decoded decode(const Sample& sample, const Thresholds& thresholds) const override {
    Decoded all;
    for (const DecoderPtr& part : parts_) {
      Decoded head = part->decode(sample, thresholds);
      std::ranges::move(head.objects, std::back_inserter(all.objects));
      // Heads may share a name, and must not replace each other's attributes.
      std::ranges::move(head.description.attributes, std::back_inserter(all.description.attributes));
      head.description.attributes.clear();
      update(all.description, std::move(head.description));
    }
    return all;
  }

 private:
  std::vector<DecoderPtr> parts_;
};

DecoderPtr make_section_decoder(Settings& settings, const ModelOutputs& outputs, bool multi_head) {
  const std::vector<const DecoderRegistry::Entry*> types = DecoderRegistry::instance().entries();
  std::vector<std::string> names;
  std::vector<std::string> every_key;
  for (const DecoderRegistry::Entry* type : types) {
    names.push_back(type->name);
    std::ranges::copy(type->keys, std::back_inserter(every_key));
  }
  // If the key `type` is misspelt, report the misspelling instead of a missing key.
  if (!settings.has("type")) settings.expect_keys(every_key);
  settings.require("decoder", {"type"});
  const DecoderRegistry::Entry& type = *types.at(settings.find("type")->choice(names));
  settings.expect_keys(type.keys);
  DecoderSetup setup(type.name, settings, outputs, multi_head);
  return type.make(setup);
}

}  // namespace

DecoderPtr make_decoder(std::vector<Settings>& sections, const ModelOutputs& outputs) {
  if (sections.size() == 1) return make_section_decoder(sections.front(), outputs, false);
  std::vector<DecoderPtr> parts;
  parts.reserve(sections.size());
  for (Settings& section : sections) parts.push_back(make_section_decoder(section, outputs, true));
  return std::make_unique<MultiHeadDecoder>(std::move(parts));
}

bool is_builtin_decoder(std::string_view type) {
  return std::ranges::count(decoder_types, lower_case(type), &DecoderType::name) > 0;
}

std::vector<std::string> decoder_types_that_fit(const Settings& section, const ModelOutputs& outputs) {
  std::vector<std::string> fitting;
  const auto fits = [&](const DecoderType& type) {
    Settings settings = section;
    DecoderSetup setup(std::string(type.name), settings, outputs, false);
    try {
      type.make(setup);
      return setup.unclaimed_outputs() == 0;
    } catch (const Error&) {
      return false;
    }
  };
  for (const DecoderType& type : decoder_types) {
    if (fits(type)) fitting.emplace_back(type.name);
  }
  return fitting;
}

void register_decoder(const std::string& type, std::vector<std::string> keys, DecoderFactory factory) {
  // Cards may write a type in any case.
  check(!type.empty() && type == lower_case(type), "expected a decoder's type in lower case, found '{}'",
        type);
  check(factory != nullptr, "the decoder '{}' has no factory", type);
  if (std::ranges::count(keys, "labels") == 0) keys.emplace_back("labels");
  auto make = [factory = std::move(factory)](DecoderSetup& setup) {
    return make_registered_decoder(factory, setup);
  };
  DecoderRegistry::instance().add({type, std::move(make), std::move(keys)});
}

}  // namespace ocellus
