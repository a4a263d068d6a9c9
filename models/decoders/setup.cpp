#include "models/decoders/setup.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "models/cards/graph_clues.hpp"
#include "models/cards/labels.hpp"
#include "models/support/text.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

constexpr std::size_t coco_keypoint_count = 17;
constexpr int max_keypoints = 4096;
constexpr std::string_view coco_keypoints =
    "[nose, left_eye, right_eye, left_ear, right_ear, left_shoulder, right_shoulder, left_elbow, "
    "right_elbow, "
    "left_wrist, right_wrist, left_hip, right_hip, left_knee, right_knee, left_ankle, right_ankle]";
constexpr std::string_view coco_limbs =
    "[[0, 1], [0, 2], [1, 3], [2, 4], [5, 6], [5, 7], [7, 9], [6, 8], [8, 10], [5, 11], [6, 12], [11, 12], "
    "[11, 13], [13, 15], [12, 14], [14, 16]]";

/// Drops or adds axes of size 1 until the shape has `rank` axes. Returns nothing if too few axes can be
/// dropped.
std::optional<PartialShape> squeezed_to_rank(const PartialShape& shape, std::size_t rank) {
  if (!shape.has_rank()) return PartialShape::dynamic(rank);
  std::vector<Dimension> sizes = shape.dimensions();
  if (sizes.size() > rank && !sizes.front().is_static()) sizes.front() = 1;
  while (sizes.size() > rank) {
    auto droppable = std::ranges::find(sizes, Dimension(1));
    if (droppable == sizes.end()) droppable = std::ranges::find(sizes, Dimension::dynamic());
    if (droppable == sizes.end()) return std::nullopt;
    sizes.erase(droppable);
  }
  sizes.insert(sizes.begin(), rank - sizes.size(), 1);
  return sizes;
}

bool output_matches(const ModelOutputs& outputs, std::size_t index, const PartialShape& pattern) {
  const auto shape = squeezed_to_rank(sample_shape(outputs, index), pattern.rank());
  return shape && shape->compatible(pattern);
}

std::string describe_model_outputs(const ModelOutputs& outputs) {
  std::vector<std::string> parts;
  for (std::size_t i = 0; i < outputs.ports.size(); ++i) {
    parts.push_back(message("'{}' {}", outputs.ports[i].any_name(), outputs.shapes[i]));
  }
  return join(parts);
}

}  // namespace

PartialShape sample_shape(const ModelOutputs& outputs, std::size_t index) {
  PartialShape shape = outputs.shapes[index];
  if (shape.has_rank() && shape.rank() > 0 && shape[0] == outputs.batch) shape[0] = 1;
  return shape;
}

Array::Array(const Tensor& tensor, Shape shape)
    : tensor_(tensor.as(ElementType::f32)), shape_(std::move(shape)), values_(tensor_.values<float>()) {
  for (std::size_t axis = 1; axis < shape_.size(); ++axis) step_ *= size(axis);
}

Output::Output(std::string decoder, const ModelOutputs& outputs, std::size_t index, PartialShape pattern)
    : decoder_(std::move(decoder)),
      name_(outputs.ports[index].any_name()),
      producer_(producer_of(outputs.ports[index])),
      type_(outputs.ports[index].type()),
      index_(index),
      declared_(sample_shape(outputs, index)),
      pattern_(std::move(pattern)),
      min_sizes_(pattern_.rank(), 1) {
  min_sizes_.front() = 0;
  known_ = match_shape(declared_, pattern_);
}

void Output::expect(const PartialShape& pattern, std::string reason) {
  pattern_ = pattern_.merge(pattern).value_or(pattern);
  if (!reason.empty()) reason_ += " " + std::move(reason);
  known_ = match_shape(declared_, pattern_);
}

void Output::expect_at_least(std::size_t axis, std::int64_t size) {
  min_sizes_[axis] = size;
  match_shape(declared_, pattern_);
}

Array Output::read(const Sample& sample) const { return read(sample, pattern_); }

Array Output::read(const Sample& sample, const PartialShape& pattern) const {
  check(index_ < sample.outputs.size() && sample.outputs[index_],
        "the {} decoder was not given the output '{}'", decoder_, name_);
  const Tensor& tensor = sample.outputs[index_];
  Shape shape = match_shape(tensor.shape(), pattern_).to_shape();
  if (pattern != pattern_) match_shape(tensor.shape(), pattern);
  return {tensor, std::move(shape)};
}

PartialShape Output::match_shape(const PartialShape& shape, const PartialShape& pattern) const {
  std::optional<PartialShape> merged = squeezed_to_rank(shape, pattern.rank());
  if (merged) merged = merged->merge(pattern);
  if (!merged) {
    std::vector<Dimension> expected = pattern.dimensions();
    if (shape.has_rank() && shape.rank() > expected.size()) expected.insert(expected.begin(), 1);
    fail("the {} decoder expects the output '{}' to be {}{}, but it is {}", decoder_, name_,
         PartialShape(expected), reason_, shape);
  }
  for (std::size_t axis = 0; axis < min_sizes_.size(); ++axis) {
    const Dimension size = (*merged)[axis];
    check(!size.is_static() || size.size() >= min_sizes_[axis],
          "the {} decoder expects at least {} values where the output '{}' {} has {}", decoder_,
          min_sizes_[axis], name_, shape, size);
  }
  return *merged;
}

std::string ClassNames::reason() const {
  return empty()
             ? ""
             : message("for the {} label{} of {}", labels_.size(), labels_.size() == 1 ? "" : "s", origin_);
}

std::string ClassNames::operator[](std::size_t id) const {
  if (empty()) return std::to_string(id);
  check(id < labels_.size(), "{}: too few labels: there are {}, but the model gave class {}, counting from 0",
        origin_, labels_.size(), id);
  return labels_[id];
}

DecoderSetup::DecoderSetup(std::string type, Settings& settings, const ModelOutputs& outputs, bool multi_head)
    : type_(std::move(type)), settings_(&settings), outputs_(&outputs), multi_head_(multi_head) {
  for (std::size_t i = 0; i < outputs.ports.size(); ++i) {
    if (std::ranges::count(outputs.state, i) == 0) unclaimed_.push_back(i);
  }
}

Output DecoderSetup::output(const PartialShape& pattern, std::string_view key) {
  std::vector<std::size_t> choices = unclaimed_;
  const auto called_key =
      std::ranges::find_if(unclaimed_, [&](std::size_t i) { return outputs_->ports[i].has_name(key); });
  if (const Yaml* name = settings_->find(key)) {
    choices = {port_index(outputs_->ports, *name, "output")};
  } else if (called_key != unclaimed_.end()) {
    choices = {*called_key};
  } else if (choices.size() > 1) {
    std::erase_if(choices, [&](std::size_t i) { return !output_matches(*outputs_, i, pattern); });
  }
  check(!choices.empty(), "the {} decoder expects '{}' of the shape {}, but the model gives {}", type_, key,
        pattern, describe_model_outputs(*outputs_));
  check(choices.size() == 1,
        "the model gives {}; say with decoder.{} which of them the {} decoder should read",
        describe_model_outputs(*outputs_), key, type_);
  std::erase(unclaimed_, choices.front());
  return {type_, *outputs_, choices.front(), pattern};
}

void DecoderSetup::offer_output(
    std::string_view key, const std::function<bool(const PartialShape& shape, ElementType type)>& suits) {
  std::vector<std::size_t> choices;
  for (const std::size_t i : unclaimed_) {
    if (outputs_->ports[i].has_name(key)) return;
    const PartialShape shape = sample_shape(*outputs_, i);
    if (shape.has_rank() && shape.rank() > 0 && suits(shape, outputs_->ports[i].type())) choices.push_back(i);
  }
  if (choices.size() == 1)
    settings_->offer(key, yaml_text(outputs_->ports[choices.front()].any_name(), "the model's outputs"));
}

std::vector<Output> DecoderSetup::every_output(const PartialShape& pattern) {
  std::vector<Output> claimed;
  std::erase_if(unclaimed_, [&](std::size_t i) {
    if (!output_matches(*outputs_, i, pattern)) return false;
    claimed.emplace_back(type_, *outputs_, i, pattern);
    return true;
  });
  check(!claimed.empty(), "the {} decoder expects outputs of the shape {}, but the model gives {}", type_,
        pattern, describe_model_outputs(*outputs_));
  return claimed;
}

ClassNames DecoderSetup::class_names(std::string_view fallback) const {
  if (!fallback.empty()) settings_->get("labels", fallback);
  const Yaml* labels = settings_->find("labels");
  return labels == nullptr ? ClassNames() : ClassNames(ocellus::class_names(*labels), labels->where());
}

void DecoderSetup::expect_class_count(const Output& numbers, const ClassNames& classes,
                                      std::int64_t offset) const {
  if (classes.empty()) return;
  const std::int64_t labels = classes.count().size();
  if (const Yaml* declared = settings_->peek("class-count")) {
    check(labels == declared->integer(), "{} lists {} classes, which is wrong {}", declared->where(),
          declared->scalar, classes.reason());
  } else if (const std::optional<ClassCount> count = class_count_behind(outputs_->ports[numbers.index()])) {
    check(labels >= count->least + offset && labels <= count->most + offset,
          "the output '{}' has {} classes, which is wrong {}", numbers.name(), count->least + offset,
          classes.reason());
  }
}

Attribute DecoderSetup::attribute(const Output& source, const std::string& default_name) const {
  const std::string& single_head_name = default_name.empty() ? outputs_->model : default_name;
  settings_->offer("name", yaml_text(multi_head_ ? source.name() : single_head_name, "default"));
  const Yaml& name = *settings_->find("name");
  if (name.text().empty()) name.fail_expecting("a name");
  return {.name = name.text(), .model = outputs_->model};
}

bool DecoderSetup::gives_logits(const Output& scores) const {
  const bool has_activation = scores.producer() == "Sigmoid" || scores.producer() == "Softmax";
  if (has_activation)
    settings_->offer("activation", "none", message("the model's last {}", scores.producer()));
  return settings_->get("activation", "sigmoid").choice({"none", "sigmoid"}) == 1;
}

Dimension DecoderSetup::keypoint_count() const {
  const Yaml* keypoints = settings_->find("keypoints");
  if (keypoints == nullptr) return Dimension::dynamic();
  return keypoints->is_list() ? std::ssize(ocellus::class_names(*keypoints))
                              : settings_->integer("keypoints", 0, 1, max_keypoints);
}

std::shared_ptr<const Skeleton> DecoderSetup::skeleton(std::size_t count) const {
  auto skeleton = std::make_shared<Skeleton>();
  const Yaml* keypoints = settings_->find("keypoints");
  if (keypoints != nullptr && keypoints->is_list()) {
    skeleton->names = ocellus::class_names(*keypoints);
  } else if (count == coco_keypoint_count) {
    skeleton->names = ocellus::class_names(yaml_value(coco_keypoints, "COCO"));
    settings_->offer("limbs", coco_limbs, "COCO's skeleton");
  }
  const Yaml* limbs = settings_->find("limbs");
  if (limbs == nullptr) return skeleton;
  const auto end = [&](const Yaml& index) {
    const auto keypoint = static_cast<std::size_t>(index.integer());
    if (keypoint >= count) index.fail_expecting(message("a keypoint from 0 to {}", count - 1));
    return keypoint;
  };
  for (const Yaml& limb : limbs->list()) {
    if (limb.list().size() != 2) limb.fail("a limb joins two keypoints, as [5, 7]");
    skeleton->limbs.push_back({end(limb.items[0]), end(limb.items[1])});
  }
  return skeleton;
}

Point to_frame(const Placement& placement, Point point) {
  const Box region = Box::of(placement.source);
  return {std::clamp(placement.source_x(point.x), region.x0, region.x1),
          std::clamp(placement.source_y(point.y), region.y0, region.y1)};
}

Box to_frame(const Placement& placement, const Box& box) {
  const Point start = to_frame(placement, Point{box.x0, box.y0});
  const Point end = to_frame(placement, Point{box.x1, box.y1});
  return {start.x, start.y, end.x, end.y};
}

Keypoint keypoint_in_frame(const Placement& placement, Point point, float confidence) {
  if (!std::isfinite(point.x + point.y + confidence)) return {Box::of(placement.source).center(), 0};
  return {to_frame(placement, point), confidence};
}

float sigmoid(float x) { return 1 / (1 + std::exp(-x)); }

std::vector<float> softmax(std::span<const float> scores) {
  const float largest = scores[argmax_of(scores)];
  std::vector<float> probabilities;
  double sum = 0;
  for (const float score : scores) sum += probabilities.emplace_back(std::exp(score - largest));
  for (float& probability : probabilities) probability = static_cast<float>(probability / sum);
  return probabilities;
}

bool is_distribution(std::span<const float> scores) {
  // Quantised and half-precision models do not sum exactly.
  constexpr double tolerance = 0.05;
  return std::ranges::min(scores) >= 0 &&
         std::abs(std::accumulate(scores.begin(), scores.end(), -1.0)) < tolerance;
}

std::size_t class_id(float number) {
  check(number >= 0 && number < (1 << 24) && number == std::floor(number),
        "expected a class number from the model, found {}; is decoder.type right?", number);
  return static_cast<std::size_t>(number);
}

std::size_t argmax_of(std::span<const float> scores) {
  return static_cast<std::size_t>(std::ranges::max_element(scores) - scores.begin());
}

}  // namespace ocellus
