#include "models/decoders/decoders.hpp"

#include <algorithm>

#include "models/text/text.hpp"

namespace ocellus {
namespace {

struct DecoderType {
  std::string_view name;
  DecoderPtr (*make)(DecoderSetup&);
  /// Besides `type`.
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
    DecoderType{"blobs", make_blob_decoder, "output labels threshold max-objects min-area"},
    DecoderType{"classification", make_classification_decoder,
                "output name labels activation top-k threshold"},
    DecoderType{"multi-label", make_multi_label_decoder, "output name labels activation threshold"},
    DecoderType{"regression", make_regression_decoder, "output name labels scale decimals"},
    DecoderType{"embedding", make_embedding_decoder, "output name"},
    DecoderType{"ctc", make_ctc_decoder, "output name labels blank threshold"},
    DecoderType{"indices", make_indices_decoder, "output name labels"},
    DecoderType{"heatmaps", make_heatmap_decoder, "output keypoints limbs"},
    DecoderType{"openseeface", make_openseeface_decoder, "output keypoints limbs"},
    DecoderType{"semantic-mask", make_semantic_mask_decoder, "output labels activation threshold"},
};

/// For a model with several heads.
class Several final : public Decoder {
 public:
  explicit Several(std::vector<DecoderPtr> parts) : parts_(std::move(parts)) {}

  bool finds_objects() const override { return std::ranges::any_of(parts_, &Decoder::finds_objects); }

  Labels labels() const override {
    Labels all;
    for (const DecoderPtr& part : parts_) std::ranges::move(part->labels(), std::back_inserter(all));
    return all;
  }

  Decoded decode(const Sample& sample, const Thresholds& thresholds) const override {
    Decoded all;
    for (const DecoderPtr& part : parts_) {
      Decoded some = part->decode(sample, thresholds);
      std::ranges::move(some.objects, std::back_inserter(all.objects));
      // Heads may share a name, and must not replace each other's attributes.
      std::ranges::move(some.description.attributes, std::back_inserter(all.description.attributes));
      some.description.attributes.clear();
      all.description.update(std::move(some.description));
    }
    return all;
  }

 private:
  std::vector<DecoderPtr> parts_;
};

DecoderPtr make_one(Settings& settings, const ModelOutputs& outputs, bool shared) {
  std::vector<std::string> names;
  std::vector<std::string> every_key{"type"};
  for (const DecoderType& type : decoder_types) {
    names.emplace_back(type.name);
    std::ranges::move(split(type.keys, ' '), std::back_inserter(every_key));
  }
  // A slip in the key `type` should be reported as one.
  if (!settings.has("type")) settings.expect_keys(every_key);
  settings.require("decoder", {"type"});
  const DecoderType& type = decoder_types.at(settings.find("type")->choice(names));
  settings.expect_keys(split("type " + std::string(type.keys), ' '));
  DecoderSetup setup(std::string(type.name), settings, outputs, shared);
  return type.make(setup);
}

}  // namespace

DecoderPtr make_decoder(std::vector<Settings>& sections, const ModelOutputs& outputs) {
  if (sections.size() == 1) return make_one(sections.front(), outputs, false);
  std::vector<DecoderPtr> parts;
  parts.reserve(sections.size());
  for (Settings& section : sections) parts.push_back(make_one(section, outputs, true));
  return std::make_unique<Several>(std::move(parts));
}

}  // namespace ocellus
