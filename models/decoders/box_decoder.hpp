// The base class of the decoders that output boxes.
#pragma once

#include "models/decoders/overlap.hpp"
#include "models/decoders/setup.hpp"

namespace ocellus {

/// Does the steps that all detectors share: thresholds, non-maximum suppression, labels, and mapping boxes
/// back to frame coordinates.
class BoxDecoder : public Decoder {
 public:
  bool finds_objects() const final { return true; }
  Labels labels() const final { return classes_.labels(); }
  Decoded decode(const Sample& sample, const Thresholds& thresholds) const final;

 protected:
  struct Defaults {
    float threshold = 0.5F;
    /// The IoU threshold. It is unset for a model that outputs one box per object, whose boxes are suppressed
    /// only if a setting asks for it.
    std::optional<float> iou;
    int max_objects = 1000;
    /// The default labels, as YAML.
    std::string_view labels;
    bool rotated = false;
    /// Whether exports of this kind differ in the unit of their boxes, which `coordinates` then gives.
    bool has_coordinates = false;
  };

  BoxDecoder(const DecoderSetup& setup, const Defaults& defaults);
  const ClassNames& classes() const { return classes_; }

  /// Returns the boxes whose confidence is above `threshold`.
  virtual std::vector<Candidate> candidates(const Sample& sample, float threshold) const = 0;
  /// Adds keypoints or a mask to a box that passed suppression. Returns false to drop the box.
  virtual bool describe(const Sample& sample, const Candidate& candidate, Description& description) const;

  /// Adds a candidate for the top class if `objectness` times its score is above the threshold. Returns it so
  /// that the caller can set its box, or nullptr if none was added.
  static Candidate* add_best(std::span<const float> scores, float objectness, float threshold,
                             std::vector<Candidate>& found);
  /// Converts a box from normalised coordinates to pixels of the model's input.
  static Box in_pixels(const Box& normalised, const Sample& sample);

 private:
  void to_pixels(std::vector<Candidate>& found, const Sample& sample) const;

  ClassNames classes_;
  float threshold_;
  std::optional<float> iou_;
  std::size_t max_objects_;
  bool rotated_;
  bool across_classes_ = false;
  bool normalised_ = false;
  /// True if no setting gave the boxes' unit, so that pixels are only the default.
  bool assumes_pixels_ = false;
  float box_scale_ = 1;
};

/// Whether `rows` is how many anchors a YOLO head has for the model's input.
bool is_anchor_count(Dimension rows, const ModelOutputs& outputs);
/// For an output with a row for each box, returns a default IoU threshold if the rows are all of the head's
/// anchors, as DeepStream-Yolo exports them, and not one for each object.
std::optional<float> iou_for_unsuppressed(const Output& rows, const ModelOutputs& outputs);

/// Reads a box from x0, y0, x1, y1.
inline Box corner_box(std::span<const float> row) { return {row[0], row[1], row[2], row[3]}; }
/// Reads a box from the centre's x and y, the width and the height.
inline Box center_box(std::span<const float> row) { return Box::around({row[0], row[1]}, row[2], row[3]); }

}  // namespace ocellus
