#pragma once

#include "models/decoders/overlap.hpp"
#include "models/decoders/setup.hpp"

namespace ocellus {

/// What all decoders of boxes share: thresholds, suppression, labels and the way back to the frame.
class Detector : public Decoder {
 public:
  bool finds_objects() const final { return true; }
  Labels labels() const final { return classes_.labels(); }
  Decoded decode(const Sample& sample, const Thresholds& thresholds) const final;

 protected:
  struct Defaults {
    float threshold = 0.5F;
    /// Nothing for a model that gives one box for each object.
    std::optional<float> iou;
    int max_objects = 1000;
    /// As YAML.
    std::string_view labels;
    bool rotated = false;
  };

  Detector(const DecoderSetup& setup, const Defaults& defaults);
  const ClassNames& classes() const { return classes_; }

  /// The boxes that are more confident than `threshold`.
  virtual std::vector<Candidate> candidates(const Sample& sample, float threshold) const = 0;
  /// Adds keypoints or a mask to a box that survived. Returns false to drop it after all.
  virtual bool describe(const Sample& sample, const Candidate& candidate, Description& description) const;

  /// Adds the best of a row's classes, if `gate` times its score passes the threshold.
  static Candidate* add_best(std::span<const float> scores, float gate, float threshold,
                             std::vector<Candidate>& found);
  /// From shares of the input's sides to its pixels.
  static Box in_pixels(const Box& normalised, const Sample& sample);

 private:
  ClassNames classes_;
  float threshold_;
  std::optional<float> iou_;
  std::size_t max_objects_;
  bool rotated_;
};

/// From x0, y0, x1, y1.
inline Box corner_box(std::span<const float> row) { return {row[0], row[1], row[2], row[3]}; }
/// From the centre's x and y, the width and the height.
inline Box center_box(std::span<const float> row) { return Box::around({row[0], row[1]}, row[2], row[3]); }

}  // namespace ocellus
