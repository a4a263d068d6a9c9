// A decoder turns a model's outputs into results. Applications can add their own to the built-in ones.
#pragma once

#include <functional>
#include <span>

#include "ocellus/results.hpp"

namespace OCELLUS_API ocellus {

/// A model's outputs for one region of a frame, or for one window of audio.
struct Sample {
  /// The output tensors in the model's order, shaped as for a batch of one. State outputs may be null, or
  /// omitted at the end.
  std::span<const Tensor> outputs;
  Placement placement;  ///< Where the region lies in the frame, and in the input tensor.
  /// The size of the image in the input tensor, padding included.
  int width = 0;
  int height = 0;
};

/// The thresholds that were set on the element. One that is not set comes from the model's YAML card.
struct Thresholds {
  std::optional<float> confidence;
  /// When two boxes of one class overlap by more than this IoU, the less confident one is dropped.
  std::optional<float> iou;
};

struct Decoded {
  /// The detections, in the frame's pixels and with the most confident first. They have no ids yet.
  std::vector<Object> objects;
  /// The results that describe the region as a whole, such as its class.
  Description description;
};

/// Several threads may use a decoder at once. An exception that it throws becomes an error on the stream.
class Decoder {
 public:
  Decoder() = default;
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;
  virtual ~Decoder() = default;

  /// True if the decoder fills Decoded::objects, and false if it fills Decoded::description.
  virtual bool finds_objects() const { return false; }
  /// The class names, or an empty list if the decoder does not know them.
  virtual Labels labels() const { return {}; }
  virtual Decoded decode(const Sample& sample, const Thresholds& thresholds) const = 0;
};

/// Maps coordinates from the input tensor's pixels to the frame's, clamped to the region.
Point to_frame(const Placement& placement, Point point);
Box to_frame(const Placement& placement, const Box& box);
/// Non-maximum suppression. Sorts by descending confidence, and drops each object whose axis-aligned box has
/// an IoU above `limit` with a more confident object that was kept and has the same label_id.
void suppress_overlaps(std::vector<Object>& objects, float limit);

/// The model's outputs and the card's settings, for a decoder's factory. It is valid only while the factory
/// runs.
class DecoderContext {
 public:
  struct ModelOutput {
    std::string name;
    ElementType type = ElementType::f32;
    /// The shape for one sample, as far as it is known before the model runs.
    PartialShape shape;
  };

  virtual ~DecoderContext() = default;

  /// The model's outputs, in the order of Sample::outputs.
  virtual std::vector<ModelOutput> outputs() const = 0;
  /// The class names from the card, the model or the element's labels-file. Empty if none of them has any.
  virtual Labels labels() const = 0;
  /// These read a key under the card's `decoder`, and return an empty value if it is absent. A value of the
  /// wrong type throws an Error that says where the value was written.
  virtual std::optional<std::string> text(std::string_view key) const = 0;
  virtual std::optional<double> number(std::string_view key) const = 0;
  virtual std::vector<float> numbers(std::string_view key) const = 0;
};

/// A factory should throw if it cannot decode the model's outputs, so that a wrong card fails before the
/// first frame.
using DecoderFactory = std::function<std::unique_ptr<Decoder>(const DecoderContext& context)>;

/// Registers `decoder: {type: TYPE}` for the lifetime of the process. `keys` lists the settings that a card
/// may give it, besides `type` and `labels`. Throws an Error if the type is already registered.
void register_decoder(const std::string& type, std::vector<std::string> keys, DecoderFactory factory);

}  // namespace ocellus
