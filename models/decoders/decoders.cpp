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
};

constexpr std::array decoder_types{
    DecoderType{"yolox", make_yolox_decoder, "output labels threshold iou-threshold max-objects strides"},
    DecoderType{"yunet", make_yunet_decoder, "labels threshold iou-threshold max-objects"},
    DecoderType{"yolo", make_yolo_decoder, "output labels threshold iou-threshold max-objects"},
    DecoderType{"yolo-pose", make_yolo_pose_decoder,
                "output labels threshold iou-threshold max-objects keypoints keypoint-values limbs"},
    DecoderType{"yolo-segment", make_yolo_segment_decoder,
                "output prototypes labels threshold iou-threshold max-objects"},
    DecoderType{"yolo-oriented", make_yolo_oriented_decoder,
                "output labels threshold iou-threshold max-objects"},
    DecoderType{"yolov5", make_yolov5_decoder, "output labels threshold iou-threshold max-objects"},
    DecoderType{"yolov5-grids", make_anchor_grid_decoder,
                "labels threshold iou-threshold max-objects anchors masks activation"},
    DecoderType{"yolov3", make_anchor_grid_decoder,
                "labels threshold iou-threshold max-objects anchors masks activation"},
    DecoderType{"ssd", make_ssd_decoder, "output labels threshold max-objects"},
    DecoderType{"boxes-labels", make_boxes_labels_decoder,
                "boxes scores class-ids coordinates labels threshold max-objects"},
    DecoderType{"ultraface", make_ultraface_decoder,
                "boxes scores labels threshold iou-threshold max-objects"},
    DecoderType{"detr", make_detr_decoder, "boxes logits activation labels threshold max-objects"},
    DecoderType{"rt-detr", make_rt_detr_decoder, "output labels threshold max-objects"},
    DecoderType{"torchvision", make_torchvision_decoder, "labels threshold max-objects keypoints limbs"},
    DecoderType{"blobs", make_blob_decoder, "output labels threshold max-objects min-area"},
    DecoderType{"classification", make_classification_decoder,
                "output name labels activation top-k threshold"},
    DecoderType{"multi-label", make_multi_label_decoder, "output name labels activation threshold"},
    DecoderType{"regression", make_regression_decoder, "output name labels scale decimals"},
    DecoderType{"embedding", make_embedding_decoder, "output name pool"},
    DecoderType{"ctc", make_ctc_decoder, "output name labels blank threshold"},
    DecoderType{"indices", make_indices_decoder, "output name labels"},
    DecoderType{"heatmaps", make_heatmap_decoder, "output keypoints limbs"},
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
    for (const DecoderType& type : decoder_types)
      add({std::string(type.name), type.make, split(type.keys, ' ')});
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
