#include "tools/evaluation/agreement.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <numeric>

#include "tools/evaluation/objects.hpp"

namespace ocellus::evaluation {
namespace {

constexpr double infinite_error = std::numeric_limits<double>::infinity();

void compare_tensors(const Tensor& reference, const Tensor& other, Agreement::Output& output) {
  const Tensor first = reference.as(ElementType::f32);
  const Tensor second = other.as(ElementType::f32);
  const bool fits = reference.shape() == other.shape();
  double differences = fits ? 0 : infinite_error;
  double largest = differences;
  double squares = 0;
  const float* found = second.data<float>();
  for (const double expected : first.values<float>()) {
    if (std::isfinite(expected)) {
      squares += expected * expected;
      if (std::abs(expected) > output.resolution) output.is_blank = false;
    }
    if (!fits) continue;
    const double value = *found++;
    if (value == expected || (std::isnan(value) && std::isnan(expected))) continue;
    const double difference = std::isnan(value - expected) ? infinite_error : std::abs(value - expected);
    largest = std::max(largest, difference);
    const double excess = std::max(difference - output.resolution, 0.0);
    differences += excess * excess;
  }
  output.max_difference = std::max(output.max_difference, largest);
  output.difference_norm = std::max(output.difference_norm, std::sqrt(differences));
  output.reference_norm = std::max(output.reference_norm, std::sqrt(squares));
}

/// How far a result is from its nearest partner. With none, that is the result's confidence.
struct Nearest {
  double distance = 1;
  bool has_partner = false;

  /// A NaN is no match.
  void offer(double found, bool is_partner = true) {
    if (found < distance) distance = found;
    has_partner |= is_partner && !std::isnan(found);
  }
};

void offer_attribute(const Attribute& a, const Attribute& b, Nearest& nearest) {
  if (a.name != b.name || a.embedding.size() != b.embedding.size()) return;
  if (!a.embedding.empty()) {
    const double cosine =
        std::inner_product(a.embedding.begin(), a.embedding.end(), b.embedding.begin(), 0.0);
    nearest.offer(a.embedding == b.embedding ? 0
                                             : std::acos(std::clamp(cosine, -1.0, 1.0)) / std::numbers::pi);
  } else if (a.value && b.value) {
    nearest.offer(std::abs(*a.value - *b.value) / std::max({std::abs(*a.value), std::abs(*b.value), 1e-6F}));
  } else if (a.label == b.label && a.label_id == b.label_id) {
    nearest.offer(std::abs(a.confidence.value_or(1) - b.confidence.value_or(1)));
  }
}

/// The points' mean movement, where a quarter of the diagonal of their bounds counts as 1.
double keypoint_distance(const std::vector<Keypoint>& a, const std::vector<Keypoint>& b) {
  if (a.empty() || a.size() != b.size()) return a.size() == b.size() ? 0 : 1;
  Box bounds = Box::around(a.front().position, 8, 8);
  double movement = 0;
  double weight = 0;
  for (std::size_t i = 0; i < a.size(); ++i) {
    const auto [x, y] = a[i].position;
    bounds = {std::min(bounds.x0, x), std::min(bounds.y0, y), std::max(bounds.x1, x), std::max(bounds.y1, y)};
    // A hidden point's position is arbitrary.
    const double confidence = std::clamp(std::max(a[i].confidence, b[i].confidence), 1e-3F, 1.0F);
    movement += confidence * std::hypot(x - b[i].position.x, y - b[i].position.y);
    weight += confidence;
  }
  return 4 * movement / weight / std::hypot(bounds.width(), bounds.height());
}

int cell_at(const Mask& mask, Point point) {
  const float x = (point.x - mask.area.x0) / mask.area.width() * static_cast<float>(mask.width);
  const float y = (point.y - mask.area.y0) / mask.area.height() * static_cast<float>(mask.height);
  const bool is_inside =
      x >= 0 && y >= 0 && x < static_cast<float>(mask.width) && y < static_cast<float>(mask.height);
  if (!is_inside) return 0;
  return (*mask.cells)[static_cast<std::size_t>(y) * static_cast<std::size_t>(mask.width) +
                       static_cast<std::size_t>(x)];
}

/// The share of the cells that differ, of those that are not background in both. The cells of a depth map
/// are levels, so for it this is their mean difference.
double mask_distance(const Description& a, const Description& b) {
  if (!a.mask || !b.mask) return a.mask || b.mask ? 1 : 0;
  const bool has_levels = a.mask.classes && a.mask.classes->size() == 256 && !a.attributes.empty();
  constexpr int side = 64;
  const auto along = [](int index, float start, float size) {
    return start + (static_cast<float>(index) + 0.5F) / side * size;
  };
  const Box& area = a.mask.area;
  double differing = 0;
  double covered = 0;
  for (int i = 0; i < side * side; ++i) {
    const Point point{along(i % side, area.x0, area.width()), along(i / side, area.y0, area.height())};
    const int first = cell_at(a.mask, point);
    const int second = cell_at(b.mask, point);
    if (first != second) differing += has_levels ? std::abs(first - second) / 255.0 : 1;
    if (first != 0 || second != 0) ++covered;
  }
  // A speck that comes and goes is no large change.
  return differing / std::max(covered, side * side / 20.0);
}

void offer_object(const Object& a, const Object& b, Nearest& nearest) {
  if (a.label_id != b.label_id) return;
  const double overlap = a.bounds() == b.bounds() ? 1 : iou_of(a.bounds(), b.bounds());
  double distance = 1 - overlap;
  if (distance < nearest.distance) {
    distance = std::max({distance, keypoint_distance(a.description.keypoints, b.description.keypoints),
                         mask_distance(a.description, b.description)});
  }
  nearest.offer(distance + std::abs(a.confidence - b.confidence), overlap >= 0.5);
}

/// Adds the distances of the results of `from` to their partners in `to`, and returns how many have none.
std::int64_t add_distances(const Observation& from, const Observation& to, double& sum) {
  std::int64_t alone = 0;
  const auto add = [&](float confidence, const auto& search) {
    Nearest nearest{std::clamp(confidence, 0.0F, 1.0F)};
    for (const Decoded* other : {&to.reported, &to.candidates}) search(*other, nearest);
    sum += nearest.distance;
    alone += nearest.has_partner ? 0 : 1;
  };
  for (const Object& object : from.reported.objects) {
    add(object.confidence, [&](const Decoded& other, Nearest& nearest) {
      for (const Object& each : other.objects) offer_object(object, each, nearest);
    });
  }
  const Description& whole = from.reported.description;
  for (const Attribute& attribute : whole.attributes) {
    add(attribute.confidence.value_or(1), [&](const Decoded& other, Nearest& nearest) {
      for (const Attribute& each : other.description.attributes) offer_attribute(attribute, each, nearest);
    });
  }
  const auto add_whole = [&](double distance) {
    add(1, [&](const Decoded& /*other*/, Nearest& nearest) { nearest.offer(distance, distance < 0.5); });
  };
  if (!whole.keypoints.empty())
    add_whole(keypoint_distance(whole.keypoints, to.reported.description.keypoints));
  if (whole.mask) add_whole(mask_distance(whole, to.reported.description));
  return alone;
}

}  // namespace

void Observation::decode(const Decoder& decoder, const Sample& sample) {
  reported = decoder.decode(sample, {});
  // A mask for each candidate would take much time and memory.
  const bool has_masks = !reported.objects.empty() && reported.objects.front().description.mask;
  candidates = decoder.decode(sample, {.confidence = 0.1F, .iou = has_masks ? 0.9F : 1});
}

std::int64_t Observation::result_count() const {
  const Description& whole = reported.description;
  return std::ssize(reported.objects) + std::ssize(whole.attributes) + (whole.keypoints.empty() ? 0 : 1) +
         (whole.mask ? 1 : 0);
}

double Agreement::Output::relative_error() const {
  if (difference_norm == 0) return 0;
  return reference_norm > 0 ? difference_norm / reference_norm : infinite_error;
}

double Agreement::Results::deviation() const {
  return ratio(distance, static_cast<double>(in_reference + in_other));
}

Agreement::Agreement(const std::vector<double>& resolutions) {
  for (const double resolution : resolutions) outputs_.push_back({.resolution = resolution});
}

void Agreement::add(const std::string& frame, const Observation& reference, const Observation& other) {
  ++frames_;
  outputs_.resize(reference.outputs.size());
  for (std::size_t i = 0; i < outputs_.size(); ++i)
    compare_tensors(reference.outputs[i], other.outputs.at(i), outputs_[i]);
  Results added{reference.result_count(), other.result_count()};
  results_.missing += add_distances(reference, other, added.distance);
  results_.extra += add_distances(other, reference, added.distance);
  results_.in_reference += added.in_reference;
  results_.in_other += added.in_other;
  results_.distance += added.distance;
  if (added.deviation() <= worst_deviation_) return;
  worst_deviation_ = added.deviation();
  worst_frame_ = frame;
}

double Agreement::tensor_error() const {
  double worst = 0;
  for (const Output& output : outputs_) worst = std::max(worst, output.relative_error());
  return worst;
}

}  // namespace ocellus::evaluation
