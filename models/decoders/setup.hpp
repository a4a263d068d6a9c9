// What decoders are made from.
#pragma once

#include "models/cards/settings.hpp"
#include "ocellus/decoder.hpp"
#include "runtime/core/image.hpp"

namespace ocellus {

/// A model's outputs for one sample.
struct ModelOutputs {
  std::string model;
  Ports ports;
  /// For a picture of `width` by `height`, as far as they can be known before it runs.
  std::vector<PartialShape> shapes;
  int width = 0;
  int height = 0;
  /// The batch size that the model insists on.
  std::int64_t batch = 1;
  /// The indices of those that only carry state.
  std::vector<std::size_t> state;
};

/// One sample's output as floats, in the rank that its decoder asked for.
class Array {
 public:
  Array(const Tensor& tensor, Shape shape);

  std::size_t size(std::size_t axis) const { return static_cast<std::size_t>(shape_[axis]); }
  std::span<const float> values() const { return values_; }
  /// Everything under one index of the first axis.
  std::span<const float> operator[](std::size_t index) const { return values_.subspan(index * step_, step_); }

 private:
  Tensor tensor_;
  Shape shape_;
  std::span<const float> values_;
  std::size_t step_ = 1;
};

/// An output as a decoder sees it. Axes of size 1, the batch among them, are dropped until the rank is that
/// of the decoder's pattern, in which -1 stands for any size.
class Output {
 public:
  Output() = default;
  Output(std::string decoder, const ModelOutputs& outputs, std::size_t index, PartialShape pattern);

  explicit operator bool() const { return !decoder_.empty(); }
  const std::string& name() const { return name_; }
  /// The type of the op that makes its values, as "Softmax".
  const std::string& producer() const { return producer_; }
  ElementType type() const { return type_; }
  Dimension size(std::size_t axis) const { return known_[axis]; }

  /// Narrows the pattern. `reason` goes into the error, as "for 80 labels".
  void expect(const PartialShape& pattern, std::string reason);
  void expect_at_least(std::size_t axis, std::int64_t size);
  Array read(const Sample& sample) const;
  /// For sizes that depend on the sample.
  Array read(const Sample& sample, const PartialShape& pattern) const;

 private:
  PartialShape fitted(const PartialShape& shape, const PartialShape& pattern) const;

  std::string decoder_;
  std::string name_;
  std::string producer_;
  ElementType type_ = ElementType::f32;
  std::size_t index_ = 0;
  PartialShape declared_;
  PartialShape known_;
  PartialShape pattern_;
  /// The least size of each axis. A model may find no rows, but a row of nothing has no meaning.
  Shape least_;
  std::string reason_;
};

/// The names of a model's classes. With no labels, a class goes by its number.
class ClassNames {
 public:
  ClassNames() = default;
  ClassNames(Labels labels, std::string origin) : labels_(std::move(labels)), origin_(std::move(origin)) {}

  const Labels& labels() const { return labels_; }
  bool empty() const { return labels_.empty(); }
  /// Unknown with no labels.
  Dimension count() const { return empty() ? Dimension::dynamic() : std::ssize(labels_); }
  /// For Output::expect().
  std::string reason() const;
  /// A class with no label is an error.
  std::string operator[](std::size_t id) const;

 private:
  Labels labels_;
  std::string origin_;
};

class DecoderSetup {
 public:
  /// `shared` says that the model has other decoders too.
  DecoderSetup(std::string type, Settings& settings, const ModelOutputs& outputs, bool shared);

  const std::string& type() const { return type_; }
  Settings& settings() const { return *settings_; }
  const ModelOutputs& outputs() const { return *outputs_; }

  /// Takes the output that the setting `key` names; else the one called `key`; else the only one left that
  /// fits.
  Output output(const PartialShape& pattern, std::string_view key = "output");
  /// The number of outputs that are not taken yet.
  std::size_t outputs_left() const { return left_.size(); }
  /// Takes all that fit.
  std::vector<Output> every_output(const PartialShape& pattern);
  /// `fallback` is YAML.
  ClassNames class_names(std::string_view fallback = {}) const;
  /// An attribute with its name and model filled in.
  Attribute attribute(const Output& source, const std::string& usual_name = {}) const;
  /// Whether scores still need a sigmoid: by the setting `activation`, else by the op that makes them.
  bool gives_logits(const Output& scores) const;
  /// From the settings `keypoints`, a count or names, and `limbs`. Seventeen are taken to be COCO's.
  std::shared_ptr<const Skeleton> skeleton(std::size_t count) const;
  /// What the setting `keypoints` says, if anything.
  Dimension keypoint_count() const;

 private:
  std::string type_;
  Settings* settings_;
  const ModelOutputs* outputs_;
  bool shared_;
  std::vector<std::size_t> left_;
};

/// With a batch of one.
PartialShape sample_shape(const ModelOutputs& outputs, std::size_t index);

/// One whose numbers have overflowed has no confidence.
Keypoint keypoint_in_frame(const Placement& placement, Point point, float confidence);

float sigmoid(float x);
std::vector<float> softmax(std::span<const float> scores);
/// Whether they are shares of 1, as after a softmax.
bool is_distribution(std::span<const float> scores);
/// A class number that a model gave as a float.
std::size_t class_id(float number);
/// The first of the largest; `scores` is not empty.
std::size_t best_of(std::span<const float> scores);

}  // namespace ocellus
