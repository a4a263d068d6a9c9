#pragma once

#include <span>

#include "ocellus/results.hpp"

namespace OCELLUS_API ocellus {

/// What a model made of one region of a frame, or of one window of sound.
struct Sample {
  /// In the model's order, as it gives them for a batch of one. State outputs may be null, or left off the
  /// end.
  std::span<const Tensor> outputs;
  Placement placement;
  /// The size of the picture in the input tensor, padding included.
  int width = 0;
  int height = 0;
};

/// What is left out comes from the model's settings.
struct Thresholds {
  std::optional<float> confidence;
  /// Of two boxes of one class that overlap by more than this, the weaker is dropped.
  std::optional<float> iou;
};

struct Decoded {
  /// The most confident first, clipped to the sample's region unless rotated, and with no ids yet.
  std::vector<Object> objects;
  /// Of the region itself.
  Description description;
};

/// Turns a model's outputs into results. It checks their shapes when it is made, and again for each sample.
/// Any thread may use it.
class Decoder {
 public:
  Decoder() = default;
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;
  virtual ~Decoder() = default;

  /// Whether it gives objects rather than a description.
  virtual bool finds_objects() const { return false; }
  /// The classes that it tells apart, if it knows them.
  virtual Labels labels() const { return {}; }
  virtual Decoded decode(const Sample& sample, const Thresholds& thresholds) const = 0;
};

}  // namespace ocellus
