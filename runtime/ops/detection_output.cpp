#include <algorithm>
#include <array>
#include <cmath>

#include "runtime/core/check.hpp"
#include "runtime/ops/detection.hpp"

namespace ocellus::op {
namespace {

constexpr std::int64_t row_size = 7;  // Image index, label, score and four box coordinates.

struct Corners {
  float left, top, right, bottom;

  float area() const { return right < left || bottom < top ? 0 : (right - left) * (bottom - top); }
  Corners clipped() const {
    const auto clip = [](float value) { return std::clamp(value, 0.0F, 1.0F); };
    return {clip(left), clip(top), clip(right), clip(bottom)};
  }
};

float iou(const Corners& a, const Corners& b) {
  const float width = std::min(a.right, b.right) - std::max(a.left, b.left);
  const float height = std::min(a.bottom, b.bottom) - std::max(a.top, b.top);
  if (width <= 0 || height <= 0) return 0;
  return width * height / (a.area() + b.area() - width * height);
}

struct Candidate {
  float score;
  std::int32_t label;
  std::int32_t prior;
};

struct Detection : Candidate {
  Corners box;
};

// These comparators are lambdas so that the sorts can inline them.
constexpr auto better = [](const Candidate& a, const Candidate& b) {
  return std::tie(b.score, a.prior, a.label) < std::tie(a.score, b.prior, b.label);
};
constexpr auto by_label = [](const Candidate& a, const Candidate& b) {
  return a.label != b.label ? a.label < b.label : better(a, b);
};

/// Keeps the best `count` candidates, unsorted. A negative count keeps all of them.
template <class T>
void keep_best(std::vector<T>& candidates, std::int64_t count) {
  if (count < 0 || std::ssize(candidates) <= count) return;
  std::ranges::nth_element(candidates, candidates.begin() + count, better);
  candidates.resize(static_cast<std::size_t>(count));
}

std::int64_t prior_size(const DetectionOutput& op) { return op.normalized ? 4 : 5; }

/// Decodes one image of the batch. Scores are filtered first, so that only the remaining boxes are decoded.
class ImageDecoder {
 public:
  ImageDecoder(const DetectionOutput& op, Tensors inputs, std::int64_t image)
      : op_(op),
        prior_count_(inputs[2].shape()[2] / prior_size(op)),
        class_count_(inputs[1].shape()[1] / prior_count_) {
    const auto row = [&](std::size_t input) -> const float* {
      if (input >= inputs.size()) return nullptr;
      const Shape& shape = inputs[input].shape();
      return inputs[input].data<float>() + (shape[0] == 1 ? 0 : image * strides_of(shape)[0]);
    };
    offsets_ = row(0);
    scores_ = row(1);
    priors_ = row(2);
    first_scores_ = row(3);
    first_offsets_ = row(4);
  }

  std::vector<Detection> detections() const {
    std::vector<Detection> kept;
    for (std::vector<Candidate>& group : op_.decrease_label_id ? best_of_each_prior() : all_of_each_class()) {
      keep_best(group, op_.top_k);
      std::ranges::sort(group, by_label);
      suppress(group, kept);
    }
    keep_best(kept, op_.keep_top_k > 0 ? op_.keep_top_k : -1);
    std::ranges::sort(kept, by_label);
    return kept;
  }

 private:
  using Groups = std::vector<std::vector<Candidate>>;

  bool is_object(std::int64_t prior) const {
    return first_scores_ == nullptr || first_scores_[prior * 2 + 1] >= op_.objectness_score;
  }

  Groups all_of_each_class() const {
    Groups groups(static_cast<std::size_t>(class_count_));
    for (std::int32_t prior = 0; prior < prior_count_; ++prior) {
      if (!is_object(prior)) continue;
      const float* scores = scores_ + prior * class_count_;
      for (std::int32_t label = 0; label < class_count_; ++label) {
        if (scores[label] > op_.confidence_threshold && label != op_.background_label) {
          groups[static_cast<std::size_t>(label)].push_back({scores[label], label, prior});
        }
      }
    }
    return groups;
  }

  Groups best_of_each_prior() const {
    Groups groups(1);
    for (std::int32_t prior = 0; prior < prior_count_; ++prior) {
      Candidate best{-1, 0, prior};
      for (std::int32_t label = 1; label < class_count_; ++label) {
        const float score = scores_[prior * class_count_ + label];
        if (score > best.score && label != op_.background_label) best = {score, label, prior};
      }
      if (best.label > 0 && best.score >= op_.confidence_threshold && is_object(prior))
        groups[0].push_back(best);
    }
    return groups;
  }

  void suppress(const std::vector<Candidate>& sorted, std::vector<Detection>& kept) const {
    std::ptrdiff_t class_start = std::ssize(kept);
    for (const Candidate& candidate : sorted) {
      if (!kept.empty() && kept.back().label != candidate.label) class_start = std::ssize(kept);
      // Once one class has keep_top_k boxes, its lower-scoring candidates cannot reach the output.
      if (op_.keep_top_k > 0 && std::ssize(kept) - class_start >= op_.keep_top_k) continue;
      const Corners box = decode(candidate);
      const auto suppresses = [&](const Detection& other) { return iou(other.box, box) > op_.nms_threshold; };
      if (std::none_of(kept.begin() + class_start, kept.end(), suppresses)) kept.push_back({candidate, box});
    }
  }

  Corners decode(const Candidate& candidate) const {
    const std::int64_t prior = candidate.prior;
    const float* corners = priors_ + (prior + 1) * prior_size(op_) - 4;
    const auto width = static_cast<float>(op_.normalized ? 1 : op_.input_width);
    const auto height = static_cast<float>(op_.normalized ? 1 : op_.input_height);
    Corners box{corners[0] / width, corners[1] / height, corners[2] / width, corners[3] / height};
    const std::int64_t at = 4 * (op_.share_location ? prior : prior * class_count_ + candidate.label);
    if (first_offsets_ != nullptr) box = apply_offsets(box, first_offsets_ + at, prior);
    return apply_offsets(box, offsets_ + at, prior);
  }

  Corners apply_offsets(const Corners& from, const float* offsets, std::int64_t prior) const {
    std::array<float, 4> by{};
    for (std::int64_t i = 0; i < 4; ++i) {
      const std::int64_t variance = prior_count_ * prior_size(op_) + prior * 4 + i;
      by[static_cast<std::size_t>(i)] = offsets[i] * (op_.variance_encoded_in_target ? 1 : priors_[variance]);
    }
    Corners box{from.left + by[0], from.top + by[1], from.right + by[2], from.bottom + by[3]};
    if (op_.center_size) {
      const float width = from.right - from.left;
      const float height = from.bottom - from.top;
      const float x = by[0] * width + (from.left + from.right) / 2;
      const float y = by[1] * height + (from.top + from.bottom) / 2;
      const float half_width = std::exp(by[2]) * width / 2;
      const float half_height = std::exp(by[3]) * height / 2;
      box = {x - half_width, y - half_height, x + half_width, y + half_height};
    }
    return op_.clip_before_nms ? box.clipped() : box;
  }

  const DetectionOutput& op_;
  std::int64_t prior_count_;
  std::int64_t class_count_;
  const float* offsets_;
  const float* scores_;
  const float* priors_;
  const float* first_scores_;  ///< From the first stage of a two-stage detector; null if there is none.
  const float* first_offsets_;
};

}  // namespace

void DetectionOutput::fields(Fields& field) {
  field("center_size", center_size);
  field("background_label_id", background_label);
  field("top_k", top_k);
  field("keep_top_k", keep_top_k);
  field("confidence_threshold", confidence_threshold);
  field("nms_threshold", nms_threshold);
  field("objectness_score", objectness_score);
  field("share_location", share_location);
  field("variance_encoded_in_target", variance_encoded_in_target);
  field("clip_before_nms", clip_before_nms);
  field("clip_after_nms", clip_after_nms);
  field("decrease_label_id", decrease_label_id);
  field("normalized", normalized);
  field("input_height", input_height);
  field("input_width", input_width);
}

std::vector<TensorInfo> DetectionOutput::infer(Infos inputs) const {
  check(inputs.size() == 3 || inputs.size() == 5, "expected 3 or 5 inputs, found {}", inputs.size());
  std::vector<PartialShape> shapes;
  for (const TensorInfo& input : inputs) {
    const std::size_t rank = shapes.size() == 2 ? 3 : 2;
    const auto shape = input.shape.merge(PartialShape::dynamic(rank));
    check(is_float(input.type) && shape, "input {} should be floats of rank {}, but is {}", shapes.size(),
          rank, input);
    shapes.push_back(*shape);
  }
  const Dimension batch = shapes[0][0];
  Dimension priors;
  Dimension classes;
  if (shapes[2][2].is_static()) priors = shapes[2][2].size() / prior_size(*this);
  check(priors != 0, "there are no priors in {}", shapes[2]);
  if (priors.is_static() && shapes[1][1].is_static()) classes = shapes[1][1].size() / priors.size();

  const PartialShape offsets{batch, priors * (share_location ? 1 : classes) * 4};
  const Dimension prior_rows = variance_encoded_in_target ? Dimension() : 2;
  const std::array<PartialShape, 5> wanted{
      offsets,
      {batch, priors * classes},
      {shapes[2][0] == 1 ? 1 : batch, prior_rows, priors * prior_size(*this)},
      {batch, priors * 2},
      offsets};
  for (std::size_t i = 0; i < shapes.size(); ++i) {
    check(shapes[i].compatible(wanted[i]) && shapes[i][1] != 0,
          "with {} priors, input {} should be {}, but is {}", priors, i, wanted[i], shapes[i]);
  }
  const Dimension rows = keep_top_k > 0 ? keep_top_k : classes * (top_k > 0 ? top_k : priors);
  return {{inputs[0].type, {1, 1, batch * rows, row_size}}};
}

void DetectionOutput::evaluate(Tensors inputs, Tensors outputs) const {
  std::vector<Tensor> floats;
  for (const Tensor& input : inputs) floats.push_back(input.as(ElementType::f32));
  std::vector<float> rows;
  rows.reserve(outputs[0].size());
  for (std::int64_t image = 0; image < inputs[0].shape()[0]; ++image) {
    for (const Detection& found : ImageDecoder(*this, floats, image).detections()) {
      const Corners box = clip_after_nms ? found.box.clipped() : found.box;
      const auto label = static_cast<float>(found.label - (decrease_label_id ? 1 : 0));
      rows.insert(rows.end(),
                  {static_cast<float>(image), label, found.score, box.left, box.top, box.right, box.bottom});
    }
  }
  rows.push_back(-1);
  rows.resize(outputs[0].size());
  outputs[0].assign(rows);
}

}  // namespace ocellus::op
