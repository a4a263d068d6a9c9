#include "models/decoders/box_decoder.hpp"

#include <algorithm>
#include <cmath>

#include "models/cards/graph_clues.hpp"
#include "models/results/editing.hpp"
#include "runtime/core/check.hpp"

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

BoxDecoder::BoxDecoder(const DecoderSetup& setup, const Defaults& defaults)
    : classes_(setup.class_names(defaults.labels)),
      threshold_(setup.settings().fraction("threshold", defaults.threshold)),
      max_objects_(static_cast<std::size_t>(
          setup.settings().integer("max-objects", defaults.max_objects, 1, 100'000))),
      rotated_(defaults.rotated) {
  Settings& settings = setup.settings();
  const bool suppresses = defaults.iou || settings.is_from_user("iou-threshold");
  const std::size_t nms =
      settings.get("nms", suppresses ? "per-class" : "none").choice({"none", "per-class", "across-classes"});
  if (nms != 0) iou_ = settings.fraction("iou-threshold", defaults.iou.value_or(0.5F));
  across_classes_ = nms == 2;
  if (defaults.has_coordinates) {
    assumes_pixels_ = !settings.has("coordinates");
    normalised_ = settings.get("coordinates", "pixels").choice({"pixels", "normalized"}) == 1;
  }
  if (const Yaml* scale = settings.find("box-scale")) {
    if (scale->number() <= 0 || scale->number() > 100) scale->fail_expecting("a factor above 0, up to 100");
    box_scale_ = static_cast<float>(scale->number());
  }
}

void BoxDecoder::to_pixels(std::vector<Candidate>& found, const Sample& sample) const {
  if (normalised_) {
    for (Candidate& candidate : found) candidate.box = in_pixels(candidate.box, sample);
  }
  // Boxes from 0 to 1 that are taken for pixels would all be specks in one corner.
  const auto is_speck = [](const Candidate& candidate) {
    const Box& box = candidate.box;
    return !box.empty() && std::min(box.x0, box.y0) > -0.5F && std::max(box.x1, box.y1) < 1.5F;
  };
  check(!assumes_pixels_ || found.empty() || sample.width < 32 || !std::ranges::all_of(found, is_speck),
        "the model's boxes run from 0 to 1, and are not in pixels; set decoder.coordinates to normalized, or "
        "for RT-DETR decoder.type to rt-detr");
}

Decoded BoxDecoder::decode(const Sample& sample, const Thresholds& thresholds) const {
  std::vector<Candidate> found = candidates(sample, thresholds.confidence.value_or(threshold_));
  std::erase_if(found, [](const Candidate& candidate) {
    return !std::isfinite(candidate.confidence + candidate.box.width() + candidate.box.height() +
                          candidate.rotation);
  });
  to_pixels(found, sample);
  if (iou_ && rotated_) {
    suppress_rotated_overlaps(found, thresholds.iou.value_or(*iou_), max_objects_, across_classes_);
  } else if (iou_) {
    suppress_overlaps(found, thresholds.iou.value_or(*iou_), max_objects_, across_classes_);
  } else {
    keep_most_confident(found, max_objects_);
  }
  Decoded decoded;
  for (const Candidate& candidate : found) {
    Candidate scaled = candidate;
    if (box_scale_ != 1) {
      const Box& box = candidate.box;
      scaled.box = Box::around(box.center(), box.width() * box_scale_, box.height() * box_scale_);
    }
    Object object{.box = to_frame(sample.placement, scaled.box),
                  .label = classes_[candidate.label],
                  .label_id = static_cast<int>(candidate.label),
                  .confidence = candidate.confidence};
    const bool visible = rotated_ ? place_rotated(scaled, sample.placement, object) : !object.box.empty();
    if (visible && describe(sample, candidate, object.description))
      decoded.objects.push_back(std::move(object));
  }
  return decoded;
}

bool BoxDecoder::describe(const Sample& /*sample*/, const Candidate& /*candidate*/,
                          Description& /*description*/) const {
  return true;
}

Candidate* BoxDecoder::add_best(std::span<const float> scores, float objectness, float threshold,
                                std::vector<Candidate>& found) {
  if (scores.empty() || !(objectness > threshold)) return nullptr;
  const std::size_t best = argmax_of(scores);
  const float confidence = objectness * scores[best];
  return confidence > threshold ? &found.emplace_back(Candidate{.confidence = confidence, .label = best})
                                : nullptr;
}

Box BoxDecoder::in_pixels(const Box& normalised, const Sample& sample) {
  const auto width = static_cast<float>(sample.width);
  const auto height = static_cast<float>(sample.height);
  return {normalised.x0 * width, normalised.y0 * height, normalised.x1 * width, normalised.y1 * height};
}

bool is_anchor_count(Dimension rows, const ModelOutputs& outputs) {
  const auto cells = [&](int finest, int coarsest) {
    std::int64_t count = 0;
    for (int stride = finest; stride <= coarsest; stride *= 2)
      count += std::int64_t{(outputs.width + stride - 1) / stride} * ((outputs.height + stride - 1) / stride);
    return count;
  };
  // Heads have one anchor in each cell, or three. Only those with three come with two grids.
  const std::array counts{cells(8, 32),     cells(8, 64),     cells(4, 32),
                          3 * cells(8, 32), 3 * cells(8, 64), 3 * cells(16, 32)};
  return outputs.width > 0 && rows.is_static() && std::ranges::count(counts, rows.size()) > 0;
}

std::optional<float> iou_for_unsuppressed(const Output& rows, const ModelOutputs& outputs) {
  constexpr std::int64_t most_objects = 1000;
  const Dimension count = rows.size(0);
  const bool are_anchors =
      is_anchor_count(count, outputs) || (count.is_static() && count.size() > most_objects);
  if (!are_anchors || is_suppressed_in_graph(outputs.ports[rows.index()])) return std::nullopt;
  return 0.45F;
}

}  // namespace ocellus
