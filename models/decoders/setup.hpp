// Helpers for writing a decoder: selecting outputs, checking their shapes, and reading labels and settings.
#pragma once

#include "models/cards/settings.hpp"
#include "ocellus/decoder.hpp"
#include "runtime/core/image.hpp"

namespace ocellus {

/// Describes a model's outputs for one sample: one image region or audio window of a batch.
struct ModelOutputs {
  /// The model's name.
  std::string model;
  Ports ports;
  /// The output shapes for an image of `width` by `height`, as far as shape inference can tell.
  std::vector<PartialShape> shapes;
  int width = 0;
  int height = 0;
  /// The model's batch size if it is static, otherwise 1.
  std::int64_t batch = 1;
  /// The indices of the outputs that only carry recurrent state.
  std::vector<std::size_t> state;
};

/// One sample's output as floats, in the rank that its decoder asked for.
class Array {
 public:
  Array(const Tensor& tensor, Shape shape);

  std::size_t size(std::size_t axis) const { return static_cast<std::size_t>(shape_[axis]); }
  std::span<const float> values() const { return values_; }
  /// Returns the slice at `index` along the first axis.
  std::span<const float> operator[](std::size_t index) const { return values_.subspan(index * step_, step_); }

 private:
  Tensor tensor_;
  Shape shape_;
  std::span<const float> values_;
  std::size_t step_ = 1;
};

/// One model output, with the shape pattern that a decoder expects of it; -1 in a pattern is any size. Axes
/// of size 1, including the batch, are dropped until the rank matches the pattern's.
class Output {
 public:
  Output() = default;
  Output(std::string decoder, const ModelOutputs& outputs, std::size_t index, PartialShape pattern);

  explicit operator bool() const { return !decoder_.empty(); }
  const std::string& name() const { return name_; }
  /// Its index among the model's outputs.
  std::size_t index() const { return index_; }
  /// The type of the op that computes its values, such as "Softmax".
  const std::string& producer() const { return producer_; }
  ElementType type() const { return type_; }
  Dimension size(std::size_t axis) const { return known_[axis]; }

  /// Adds constraints to the pattern and checks them. `reason` goes into the error, such as "for 80 labels".
  void expect(const PartialShape& pattern, std::string reason);
  void expect_at_least(std::size_t axis, std::int64_t size);
  Array read(const Sample& sample) const;
  /// Also checks the shape against `pattern`, for sizes that depend on the sample.
  Array read(const Sample& sample, const PartialShape& pattern) const;

 private:
  PartialShape match_shape(const PartialShape& shape, const PartialShape& pattern) const;

  std::string decoder_;
  std::string name_;
  std::string producer_;
  ElementType type_ = ElementType::f32;
  std::size_t index_ = 0;
  /// The model's own shape for a batch of one, and that shape in the pattern's rank and merged with it.
  PartialShape declared_;
  PartialShape known_;
  PartialShape pattern_;
  /// The minimum size of each axis. By default an output may have no rows, but a row may not be empty.
  Shape min_sizes_;
  std::string reason_;
};

/// The names of a model's classes. If there are no labels, a class is named by its number.
class ClassNames {
 public:
  ClassNames() = default;
  ClassNames(Labels labels, std::string origin) : labels_(std::move(labels)), origin_(std::move(origin)) {}

  const Labels& labels() const { return labels_; }
  bool empty() const { return labels_.empty(); }
  /// The number of classes, which is dynamic if there are no labels.
  Dimension count() const { return empty() ? Dimension::dynamic() : std::ssize(labels_); }
  /// Describes the labels and their origin, as the `reason` of Output::expect().
  std::string reason() const;
  /// Returns a class's name. If there are labels, an id beyond the last one is an error.
  std::string operator[](std::size_t id) const;

 private:
  Labels labels_;
  std::string origin_;
};

/// The argument of a decoder's factory: its settings, and the model's outputs. The factory claims each output
/// that it will read, so that a later search by shape does not find the same one again.
class DecoderSetup {
 public:
  /// `multi_head` is true if the model has other decoders too.
  DecoderSetup(std::string type, Settings& settings, const ModelOutputs& outputs, bool multi_head);

  const std::string& type() const { return type_; }
  Settings& settings() const { return *settings_; }
  const ModelOutputs& outputs() const { return *outputs_; }

  /// Claims the output that the setting `key` names, or else the output called `key`, or else the only
  /// unclaimed output that matches `pattern`.
  Output output(const PartialShape& pattern, std::string_view key = "output");
  /// Unless a setting or an output's name gives `key`, offers it the only unclaimed output that `suits`. That
  /// is called with the output's shape for a batch of one, and its type.
  void offer_output(std::string_view key,
                    const std::function<bool(const PartialShape& shape, ElementType type)>& suits);
  /// The number of outputs that are not claimed yet.
  std::size_t unclaimed_outputs() const { return unclaimed_.size(); }
  /// Claims every unclaimed output that matches `pattern`.
  std::vector<Output> every_output(const PartialShape& pattern);
  /// Reads the setting `labels`. `fallback` is its default, as YAML.
  ClassNames class_names(std::string_view fallback = {}) const;
  /// For an output that holds class numbers, whose shape cannot show a wrong count of labels. This compares
  /// the count with the model's metadata or its graph. The first `offset` labels belong to no class.
  void expect_class_count(const Output& numbers, const ClassNames& classes, std::int64_t offset = 0) const;
  /// Returns an attribute with only its name and model filled in, for the decoder to copy.
  Attribute attribute(const Output& source, const std::string& default_name = {}) const;
  /// Whether the scores still need a sigmoid. The setting `activation` decides, or else the op that computes
  /// them.
  bool gives_logits(const Output& scores) const;
  /// Builds the skeleton from the settings `keypoints` (a count or names) and `limbs`. Seventeen unnamed
  /// keypoints are assumed to be COCO's.
  std::shared_ptr<const Skeleton> skeleton(std::size_t count) const;
  /// The number of keypoints from the setting `keypoints`, or a dynamic dimension if it is not set.
  Dimension keypoint_count() const;

 private:
  std::string type_;
  Settings* settings_;
  const ModelOutputs* outputs_;
  bool multi_head_;
  std::vector<std::size_t> unclaimed_;
};

/// Returns an output's shape for a batch of one.
PartialShape sample_shape(const ModelOutputs& outputs, std::size_t index);

/// Maps a keypoint from the model's input to the frame. A keypoint with an infinite or NaN value gets
/// confidence 0.
Keypoint keypoint_in_frame(const Placement& placement, Point point, float confidence);

float sigmoid(float x);
std::vector<float> softmax(std::span<const float> scores);
/// Whether the scores are non-negative and sum to about 1, as after a softmax.
bool is_distribution(std::span<const float> scores);
/// Converts a class number that a model gave as a float. Fails unless it is a non-negative whole number.
std::size_t class_id(float number);
/// Returns the index of the first maximum. `scores` must not be empty.
std::size_t argmax_of(std::span<const float> scores);

}  // namespace ocellus
