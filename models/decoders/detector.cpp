#include "models/decoders/detector.hpp"

#include <cmath>
#include "models/results/editing.hpp"

namespace ocellus {
namespace {

/// Maps a rotated box to the frame. It cannot be clipped, so it stays whole. Returns false if it is invalid
/// or lies outside the region.
bool place_rotated(const Candidate& candidate, const Placement& placement, Object& object) {
  const Box source = Box::of(placement.source);
  const Box target = Box::of(placement.target);
  object.box = candidate.box;
  object.rotation = candidate.rotation;
  follow(object, target, source);
  return std::isfinite(object.box.area()) && !object.box.empty() &&
         !intersection(object.bounds(), source).empty();
}

}  // namespace

Detector::Detector(const DecoderSetup& setup, const Defaults& defaults)
    : classes_(setup.class_names(defaults.labels)),
      threshold_(setup.settings().fraction("threshold", defaults.threshold)),
      max_objects_(static_cast<std::size_t>(
          setup.settings().integer("max-objects", defaults.max_objects, 1, 100'000))),
      rotated_(defaults.rotated) {
  if (defaults.iou) iou_ = setup.settings().fraction("iou-threshold", *defaults.iou);
}

Decoded Detector::decode(const Sample& sample, const Thresholds& thresholds) const {
  std::vector<Candidate> found = candidates(sample, thresholds.confidence.value_or(threshold_));
  std::erase_if(found, [](const Candidate& candidate) {
    return !std::isfinite(candidate.confidence + candidate.box.width() + candidate.box.height() +
                          candidate.rotation);
  });
  if (iou_ && rotated_) {
    suppress_rotated_overlaps(found, thresholds.iou.value_or(*iou_), max_objects_);
  } else if (iou_) {
    suppress_overlaps(found, thresholds.iou.value_or(*iou_), max_objects_);
  } else {
    keep_most_confident(found, max_objects_);
  }
  Decoded decoded;
  for (const Candidate& candidate : found) {
    Object object{.box = to_frame(sample.placement, candidate.box),
                  .label = classes_[candidate.label],
                  .label_id = static_cast<int>(candidate.label),
                  .confidence = candidate.confidence};
    const bool visible = rotated_ ? place_rotated(candidate, sample.placement, object) : !object.box.empty();
    if (visible && describe(sample, candidate, object.description))
      decoded.objects.push_back(std::move(object));
  }
  return decoded;
}

bool Detector::describe(const Sample& /*sample*/, const Candidate& /*candidate*/,
                        Description& /*description*/) const {
  return true;
}

Candidate* Detector::add_best(std::span<const float> scores, float objectness, float threshold,
                              std::vector<Candidate>& found) {
  if (scores.empty() || !(objectness > threshold)) return nullptr;
  const std::size_t best = argmax_of(scores);
  const float confidence = objectness * scores[best];
  return confidence > threshold ? &found.emplace_back(Candidate{.confidence = confidence, .label = best})
                                : nullptr;
}

Box Detector::in_pixels(const Box& normalised, const Sample& sample) {
  const auto width = static_cast<float>(sample.width);
  const auto height = static_cast<float>(sample.height);
  return {normalised.x0 * width, normalised.y0 * height, normalised.x1 * width, normalised.y1 * height};
}

}  // namespace ocellus
