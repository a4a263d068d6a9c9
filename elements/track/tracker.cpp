#include "elements/track/tracker.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>
#include <utility>

#include "elements/track/assignment.hpp"
#include "models/results/editing.hpp"

namespace ocellus {
namespace {

/// The longest prediction step. Motion is not predictable for longer, and in a time-lapse video the
/// exponential growth of a box would overflow.
constexpr double max_prediction_seconds = 5;

std::span<const float> embedding_of(const Object& object) {
  for (const Attribute& attribute : object.description.attributes) {
    if (!attribute.embedding.empty()) return attribute.embedding;
  }
  return {};
}

float dot(std::span<const float> a, std::span<const float> b) {
  return std::transform_reduce(a.begin(), a.end(), b.begin(), 0.0F);
}

/// Moves `mean` towards `embedding` by `weight`, and normalises it again.
void blend(std::vector<float>& mean, std::span<const float> embedding, double weight) {
  if (mean.size() != embedding.size()) mean.assign(embedding.begin(), embedding.end());
  for (std::size_t i = 0; i < mean.size(); ++i)
    mean[i] = std::lerp(mean[i], embedding[i], static_cast<float>(weight));
  const float length = std::sqrt(dot(mean, mean));
  for (float& each : mean) each /= length;
  if (!std::isnormal(length)) mean.clear();
}

Box moved_towards(const Box& box, const Box& target, double weight) {
  const auto between = [&](float from, float to) { return std::lerp(from, to, static_cast<float>(weight)); };
  return Box::around({between(box.center().x, target.center().x), between(box.center().y, target.center().y)},
                     box.width(), box.height());
}

/// The part of the box that is in the frame.
Box visible(const Box& box, const FrameResults& frame) {
  return intersection(box, Box::of({0, 0, frame.width, frame.height}));
}

}  // namespace

bool Tracker::is_trackable(const Object& object) const {
  return std::isnormal(object.box.area()) &&
         (settings_.classes.empty() || std::ranges::count(settings_.classes, object.label) > 0);
}

void Tracker::reset() {
  for (const Track& track : tracks_) {
    if (track.id != 0) log_.debug("track {} ({}) ended: the stream restarted", track.id, track.object.label);
  }
  tracks_.clear();
}

void Tracker::update(FrameResults& frame, double seconds) {
  for (Track& track : tracks_) {
    if (track.missed) track.filter.slow_down(std::exp(-settings_.tuning.velocity_decay * seconds));
    track.filter.advance(std::min(seconds, max_prediction_seconds));
    track.seconds_unseen += seconds;
  }
  // Another tracker's predictions, replayed from a results file, would duplicate ours.
  std::erase_if(frame.objects,
                [&](const Object& object) { return object.predicted && is_trackable(object); });
  std::vector<Object*> confident;
  std::vector<Object*> weak;
  for (Object& object : frame.objects) {
    if (is_trackable(object))
      (object.confidence >= settings_.threshold ? confident : weak).push_back(&object);
  }
  const bool skipped = !frame.analysed && confident.empty() && weak.empty();
  const bool after_skip = std::exchange(last_frame_skipped_, skipped);
  if (skipped) return add_predictions(frame);

  // Match confident detections first. Weak ones are mostly false positives, but a partly occluded object
  // produces nothing better, so match them with the remaining tracks.
  const TrackerTuning& tuning = settings_.tuning;
  const auto match_gain = [&](const Track& track, const Object& object) {
    const double relative_confidence =
        object.confidence >= settings_.threshold ? 1 : object.confidence / settings_.threshold;
    return score(track, track.filter, object) -
           std::lerp(tuning.min_score_weak, tuning.min_score_confident, relative_confidence);
  };
  associate(confident, match_gain);
  associate(weak, match_gain);

  // The fallback pass ignores velocity. If a track has only one detection, or frames were skipped, its object
  // is more likely to have moved unexpectedly than to have been replaced by another.
  const auto fallback_gain = [&](const Track& track, const Object& object) {
    const bool velocity_uncertain = !track.missed && track.evidence >= 0 && (track.hits == 1 || after_skip);
    return velocity_uncertain
               ? score(track, filter_without_velocity(track), object) - tuning.min_score_fallback
               : 0;
  };
  for (Track* track : associate(confident, fallback_gain)) track->filter = filter_without_velocity(*track);

  confident.insert(confident.end(), weak.begin(), weak.end());
  for (Object* unmatched : confident) {
    unmatched->track_id = 0;
    if (unmatched->confidence < settings_.threshold / 2) continue;
    tracks_.push_back({.filter = {unmatched->box, tuning.motion},
                       .origin = unmatched->box.center(),
                       .detection = unmatched});
  }
  finish_frame(frame);
}

BoxFilter Tracker::filter_without_velocity(const Track& track) const {
  BoxFilter filter(track.object.box, settings_.tuning.motion);
  filter.advance(std::min(track.seconds_unseen, max_prediction_seconds));
  return filter;
}

double Tracker::score(const Track& track, const BoxFilter& filter, const Object& object) const {
  const TrackerTuning& tuning = settings_.tuning;
  double sum = filter.log_likelihood(object.box);
  if (track.missed) sum -= tuning.missed_cost + tuning.absence_cost * track.seconds_unseen;
  if (track.id == 0) sum -= tuning.unconfirmed_cost;
  if (track.object.label != object.label) {
    // A detector may alternate between classes such as car and truck, but the box then stays the same.
    if (iou(filter.box(), object.box) < 0.5F) return -HUGE_VAL;
    sum -= tuning.class_cost;
  }
  if (const auto embedding = embedding_of(object);
      !embedding.empty() && embedding.size() == track.appearance.size()) {
    sum += tuning.appearance_weight * (dot(embedding, track.appearance) - tuning.neutral_cosine);
  }
  return sum;
}

std::vector<Tracker::Track*> Tracker::associate(std::vector<Object*>& detections, const Gain& gain) {
  std::vector<Track*> unmatched;
  for (Track& track : tracks_) {
    if (track.detection == nullptr) unmatched.push_back(&track);
  }
  const auto gain_of = [&](std::size_t track, std::size_t object) {
    return gain(*unmatched[track], *detections[object]);
  };
  for (const auto& [track, object] : best_pairs(unmatched.size(), detections.size(), gain_of)) {
    std::swap(unmatched[track]->detection, detections[object]);
  }
  std::erase(detections, nullptr);
  std::erase_if(unmatched, [](const Track* track) { return track->detection == nullptr; });
  return unmatched;
}

double Tracker::noise_scale_for(const Object& detection) const {
  float overlap = 0;
  for (const Track& track : tracks_) {
    if (track.missed && track.id != 0) overlap = std::max(overlap, iou(track.filter.box(), detection.box));
  }
  const TrackerTuning& tuning = settings_.tuning;
  return 1 + tuning.low_confidence_noise * std::max(0.0F, 1 - detection.confidence) +
         tuning.overlap_noise * overlap;
}

bool Tracker::can_confirm(const Track& track) const {
  const TrackerTuning& tuning = settings_.tuning;
  if (track.evidence >= tuning.confirm_evidence * (1 - settings_.threshold)) return true;
  const Point center = track.filter.box().center();
  const double travelled =
      std::hypot(center.x - track.origin.x, center.y - track.origin.y) / track.filter.size();
  const bool above_half_threshold = track.evidence / track.hits >= -settings_.threshold / 2;
  // Any two detections fit a straight path, so movement counts only after three.
  return above_half_threshold && track.hits >= 3 && travelled >= tuning.confirm_distance;
}

void Tracker::apply_detection(Track& track, const FrameResults& frame) {
  Object& object = *track.detection;
  if (++track.hits > 1) track.filter.correct(object.box, noise_scale_for(object));
  track.seconds_unseen = 0;
  track.evidence += object.confidence - settings_.threshold;
  if (track.id == 0 && can_confirm(track)) {
    track.id = ++last_id_;
    log_.debug("frame {}: track {} ({}) started, with confidence {:.2f}", frame.frame, track.id, object.label,
               object.confidence);
  }
  if (const auto embedding = embedding_of(object); !embedding.empty()) {
    const double weight = settings_.tuning.appearance_rate * object.confidence;
    blend(track.appearance, embedding, std::max(weight, 1.0 / track.hits));
  }

  object.track_id = track.id;
  // Rotated boxes are not smoothed: a detector may swap their sides, which the filter would then average.
  const Box smoothed =
      visible(moved_towards(track.filter.box(), object.box, settings_.tuning.detection_weight), frame);
  if (track.id != 0 && track.hits > 1 && object.rotation == 0 && !smoothed.empty()) object.box = smoothed;
  track.object = object;
  std::erase_if(track.object.description.attributes,
                [](const Attribute& each) { return !each.embedding.empty(); });
}

const char* Tracker::reason_to_end(const Track& track, const FrameResults& frame) const {
  if (!track.missed) return nullptr;
  if (track.id == 0) return "it was never confirmed";
  if (track.seconds_unseen > settings_.max_age) return "it was not detected within max-age";
  return visible(track.filter.box(), frame).empty() ? "it left the frame" : nullptr;
}

void Tracker::finish_frame(FrameResults& frame) {
  for (Track& track : tracks_) track.missed = track.detection == nullptr;
  for (Track& track : tracks_) {
    if (!track.missed) apply_detection(track, frame);
    track.detection = nullptr;
  }
  std::erase_if(tracks_, [&](const Track& track) {
    const char* const reason = reason_to_end(track, frame);
    if (reason != nullptr && track.id != 0)
      log_.debug("frame {}: track {} ({}) ended: {}", frame.frame, track.id, track.object.label, reason);
    return reason != nullptr;
  });
  for (Track& track : tracks_) {
    const Object* parent = track.missed ? nullptr : frame.find(track.object.parent_id);
    track.parent_track = parent != nullptr ? parent->track_id : 0;
  }
}

void Tracker::add_predictions(FrameResults& frame) const {
  for (const Track& track : tracks_) {
    const Box expected = track.filter.box();
    if (track.id == 0 || track.missed || track.seconds_unseen > settings_.max_age ||
        visible(expected, frame).empty())
      continue;
    Object object = track.object;
    object.predicted = true;
    follow(object.description, object.box, expected);
    object.box = object.rotation == 0 ? visible(expected, frame) : expected;
    const auto parent = std::ranges::find(frame.objects, track.parent_track, &Object::track_id);
    object.parent_id = track.parent_track != 0 && parent != frame.objects.end() ? parent->region_id : 0;
    frame.add(std::move(object));
  }
}

}  // namespace ocellus
