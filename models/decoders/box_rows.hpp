// Reads the outputs of detectors that give a box, a score and a class number for each object.
#pragma once

#include "models/decoders/box_decoder.hpp"

namespace ocellus {

class BoxRows {
 public:
  /// Claims the rows of SSD's DetectionOutput op: image index, class, score and normalised corners. A
  /// negative image index ends the list.
  static BoxRows of_detection_output(DecoderSetup& setup, std::string_view key);
  /// Claims the boxes. The score is a fifth value or a separate output, and an optional output holds the
  /// class numbers.
  static BoxRows of_separate_outputs(DecoderSetup& setup);

  bool is_detection_output() const { return is_detection_output_; }
  /// The default IoU threshold, if the rows still need suppression.
  std::optional<float> iou() const { return iou_; }
  std::size_t count(const Sample& sample) const { return boxes_.read(sample).size(0); }
  /// DetectionOutput's boxes are converted to pixels. The others stay in the model's own unit.
  std::vector<Candidate> above(const Sample& sample, float threshold) const;

 private:
  Output boxes_;
  Output scores_;
  Output ids_;
  bool is_detection_output_ = false;
  bool has_centers_ = false;
  std::size_t class_offset_ = 0;
  std::optional<float> iou_;
};

/// Returns the shape pattern of an output that has as many rows as `rows`.
PartialShape same_row_count(const Array& rows, std::size_t rank);
/// Reads the setting `box-format`. Returns true for a centre and a size, and false for corners.
bool has_center_boxes(Settings& settings);
/// Fails if many confident boxes end before they start, as those of a centre and a size do when they are read
/// as corners. `has_box_format` says whether the decoder takes that setting.
void expect_corners(std::span<const Candidate> found, bool has_box_format);

}  // namespace ocellus
