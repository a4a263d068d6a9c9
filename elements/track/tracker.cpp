#include "elements/track/tracker.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>
#include <span>
#include <unordered_map>
#include <utility>

#include "elements/track/box_grid.hpp"
#include "elements/track/matcher.hpp"
#include "models/results/editing.hpp"

namespace ocellus {
namespace {

/// Moves `mean` towards `embedding` by `weight`, and normalises it again.
void blend(std::vector<float>& mean, std::span<const float> embedding, double weight) {
  if (mean.size() != embedding.size()) mean.assign(embedding.begin(), embedding.end());
  for (std::size_t i = 0; i < mean.size(); ++i)
    mean[i] = std::lerp(mean[i], embedding[i], static_cast<float>(weight));
  const float length = std::sqrt(std::transform_reduce(mean.begin(), mean.end(), mean.begin(), 0.0F));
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

bool ObjectTracker::is_trackable(const Object& object) const {
  return std::isnormal(object.box.area()) &&
         (settings_.classes.empty() || std::ranges::count(settings_.classes, object.label) > 0);
}

void ObjectTracker::continue_from(ObjectTracker earlier) {
  tracks_ = std::move(earlier.tracks_);
  std::erase_if(tracks_, [&](const TrackState& track) { return !is_trackable(track.object); });
  last_id_ = std::max(last_id_, earlier.last_id_);
  to_pixels_ = earlier.to_pixels_;
}

void ObjectTracker::update(FrameResults& frame, const Geometry& geometry, const FrameStep& step) {
  end_tracks(frame, [&](const TrackState& track) -> const char* {
    if (!step.expires(track.missed ? track.seconds_unseen : 0, settings_.max_age)) return nullptr;
    return step.restarts ? "the stream restarted" : "no frame came within max-age";
  });
  follow_picture(geometry);
  for (TrackState& track : tracks_) {
    if (track.missed) track.filter.slow_down(std::exp(-settings_.tuning.velocity_decay * step.seconds));
    track.filter.advance(std::min(step.seconds, max_prediction_seconds));
    track.seconds_unseen += step.seconds;
  }
  // Another tracker's predictions, replayed from a results file, would duplicate ours.
  std::erase_if(frame.objects,
                [&](const Object& object) { return object.predicted && is_trackable(object); });

  match(frame);
  finish_frame(frame);
  if (!frame.analysed) add_predictions(frame);
}

void ObjectTracker::match(FrameResults& frame) {
  std::vector<Object*> detections;
  for (Object& object : frame.objects) {
    if (is_trackable(object)) detections.push_back(&object);
  }
  Matcher matcher(tracks_, settings_.threshold, settings_.tuning);
  for (Object* const unmatched : matcher.match(detections)) {
    unmatched->track_id = 0;
    if (unmatched->confidence < settings_.threshold / 2) continue;
    tracks_.push_back({.filter = {unmatched->box, settings_.tuning.motion},
                       .position_prior = {unmatched->box, settings_.tuning.recovery},
                       .origin = unmatched->box.center(),
                       .detection = unmatched});
  }
  matcher.drop_duplicates();
}

void ObjectTracker::end_tracks(const FrameResults& frame,
                               const std::function<const char*(const TrackState&)>& reason_for) {
  std::erase_if(tracks_, [&](const TrackState& track) {
    const char* const reason = reason_for(track);
    if (reason != nullptr && track.id != 0)
      log_.debug("frame {}: track {} ({}) ended: {}", frame.frame, track.id, track.object.label, reason);
    return reason != nullptr;
  });
}

void ObjectTracker::follow_picture(const Geometry& geometry) {
  const Transform to_pixels =
      Transform::between({0, 0, 1, 1}, geometry.source.box()).then(geometry.to_buffer);
  if (to_pixels == to_pixels_) return;
  const Transform change = std::exchange(to_pixels_, to_pixels).inverse().then(to_pixels);
  for (TrackState& track : tracks_) {
    track.filter.follow(change);
    track.position_prior.follow(change);
    apply_to(change, track.object);
    track.origin = change(track.origin);
  }
}

double ObjectTracker::noise_scale_for(const Object& detection, float overlap_with_missed) const {
  const TrackerTuning& tuning = settings_.tuning;
  return 1 + tuning.low_confidence_noise * std::max(0.0F, 1 - detection.confidence) +
         tuning.overlap_noise * overlap_with_missed;
}

bool ObjectTracker::can_confirm(const TrackState& track) const {
  // Any two detections fit a straight path, so movement counts only after three.
  constexpr int enough_hits = 3;
  const TrackerTuning& tuning = settings_.tuning;
  if (track.may_be_duplicate && track.hits < enough_hits) return false;
  if (track.evidence >= tuning.confirm_evidence * (1 - settings_.threshold)) return true;
  const Point center = track.filter.box().center();
  const double travelled =
      std::hypot(center.x - track.origin.x, center.y - track.origin.y) / track.filter.size();
  const bool above_half_threshold = track.evidence / track.hits >= -settings_.threshold / 2;
  return above_half_threshold && track.hits >= enough_hits && travelled >= tuning.confirm_distance;
}

void ObjectTracker::apply_detection(TrackState& track, const FrameResults& frame, float overlap_with_missed) {
  Object& object = *track.detection;
  if (++track.hits > 1) {
    track.filter.correct(object.box, noise_scale_for(object, overlap_with_missed));
    track.position_prior.note(object.box, track.filter.velocity(), track.seconds_unseen);
  }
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

const char* ObjectTracker::reason_to_end(const TrackState& track, const FrameResults& frame) const {
  if (!track.missed || track.skipped) return nullptr;
  if (track.id == 0) return "it was never confirmed";
  if (track.seconds_unseen > settings_.max_age) return "it was not detected within max-age";
  const bool has_left = !track.position_prior.is_at_rest() && visible(track.filter.box(), frame).empty();
  return has_left ? "it left the frame" : nullptr;
}

/// A frame that one detector skipped may have objects from another, such as a motion detector. Only the
/// tracks of their classes have been looked for.
void ObjectTracker::mark_missed_tracks(const FrameResults& frame) {
  std::set<std::string_view> classes;
  if (!frame.analysed) {
    for (const Object& object : frame.objects) classes.insert(object.label);
  }
  for (TrackState& track : tracks_) {
    track.skipped = !frame.analysed && track.detection == nullptr && !classes.contains(track.object.label);
    if (!track.skipped) track.missed = track.detection == nullptr;
  }
}

void ObjectTracker::finish_frame(FrameResults& frame) {
  mark_missed_tracks(frame);
  std::vector<Box> missed;
  for (const TrackState& track : tracks_) {
    if (track.missed && track.id != 0) missed.push_back(track.filter.box());
  }
  const BoxGrid grid(missed);
  for (TrackState& track : tracks_) {
    if (track.detection == nullptr) continue;
    const Box box = track.detection->box;
    float overlap = 0;
    grid.for_each_touching(box,
                           [&](std::size_t index) { overlap = std::max(overlap, iou(missed[index], box)); });
    apply_detection(track, frame, overlap);
  }
  for (TrackState& track : tracks_) {
    if (std::exchange(track.detection, nullptr) == nullptr) continue;
    const Object* const parent = track.object.parent_id != 0 ? frame.find(track.object.parent_id) : nullptr;
    track.parent_track = parent != nullptr ? parent->track_id : 0;
  }
  end_tracks(frame, [&](const TrackState& track) { return reason_to_end(track, frame); });
}

void ObjectTracker::add_predictions(FrameResults& frame) const {
  // FrameResults::add() would search all the objects for each one that is added.
  int last_region = 0;
  std::unordered_map<std::int64_t, int> regions_by_track;
  for (const Object& object : frame.objects) {
    last_region = std::max(last_region, object.region_id);
    if (object.track_id != 0) regions_by_track[object.track_id] = object.region_id;
  }
  for (const TrackState& track : tracks_) {
    const Box expected = track.filter.box();
    if (track.id == 0 || track.missed || !track.skipped || track.seconds_unseen > settings_.max_age ||
        visible(expected, frame).empty())
      continue;
    Object& object = frame.objects.emplace_back(track.object);
    object.predicted = true;
    follow(object.description, object.box, expected);
    object.box = object.rotation == 0 ? visible(expected, frame) : expected;
    object.parent_id = regions_by_track[track.parent_track];
    object.region_id = regions_by_track[track.id] = ++last_region;
  }
}

}  // namespace ocellus
