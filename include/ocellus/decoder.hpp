// A decoder turns a model's outputs into results. Applications can add their own to the built-in ones.
#pragma once

#include <functional>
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

/// Those of the element. What is left out comes from the model's card.
struct Thresholds {
  std::optional<float> confidence;
  /// Of two boxes of one class that overlap by more than this, the weaker is dropped.
  std::optional<float> iou;
};

struct Decoded {
  /// In the frame's pixels, the most confident first, and with no ids yet.
  std::vector<Object> objects;
  /// Of the region itself.
  Description description;
};

/// Several threads may use it at once. An exception from it is an error of the stream.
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

/// From the input tensor's pixels to the frame's, and no further than the region's edge.
Point to_frame(const Placement& placement, Point point);
Box to_frame(const Placement& placement, const Box& box);
/// Puts the most confident first, and drops each object whose upright box overlaps that of a stronger
/// survivor with its label_id by an IoU of more than `limit`.
void suppress_overlaps(std::vector<Object>& objects, float limit);

/// What a decoder is made from. It is valid only while the factory runs.
class DecoderContext {
 public:
  struct ModelOutput {
    std::string name;
    ElementType type = ElementType::f32;
    /// For one sample, as far as it is known before the model runs.
    PartialShape shape;
  };

  virtual ~DecoderContext() = default;

  /// In the order of Sample::outputs.
  virtual std::vector<ModelOutput> outputs() const = 0;
  /// From the card, the model or the element's labels-file. Empty if none of them has any.
  virtual Labels labels() const = 0;
  /// A key under the card's `decoder`; empty if it is not there. A value of another kind is an Error that
  /// says where it was written.
  virtual std::optional<std::string> text(std::string_view key) const = 0;
  virtual std::optional<double> number(std::string_view key) const = 0;
  virtual std::vector<float> numbers(std::string_view key) const = 0;
};

/// It should throw if it cannot read the model's outputs, so that a wrong card fails before any frame comes.
using DecoderFactory = std::function<std::unique_ptr<Decoder>(const DecoderContext& context)>;

/// Makes `decoder: {type: TYPE}` known to the whole process, for good. Beside `type` and `labels`, a card may
/// give it only these `keys`. A type that is already known is an Error.
void register_decoder(const std::string& type, std::vector<std::string> keys, DecoderFactory factory);

}  // namespace ocellus
