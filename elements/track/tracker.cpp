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

/// In seconds. No motion is foreseeable for longer, and a time-lapse would make growth overflow.
constexpr double longest_prediction = 5;

std::span<const float> embedding_of(const Object& object) {
  for (const Attribute& attribute : object.description.attributes) {
    if (!attribute.embedding.empty()) return attribute.embedding;
  }
  return {};
}

float dot(std::span<const float> a, std::span<const float> b) {
  return std::transform_reduce(a.begin(), a.end(), b.begin(), 0.0F);
}

void blend(std::vector<float>& mean, std::span<const float> look, double share) {
  if (mean.size() != look.size()) mean.assign(look.begin(), look.end());
  for (std::size_t i = 0; i < mean.size(); ++i)
    mean[i] = std::lerp(mean[i], look[i], static_cast<float>(share));
  const float length = std::sqrt(dot(mean, mean));
  for (float& each : mean) each /= length;
  if (!std::isnormal(length)) mean.clear();
}

Box moved_towards(const Box& box, const Box& target, double share) {
  const auto between = [&](float from, float to) { return std::lerp(from, to, static_cast<float>(share)); };
  return Box::around({between(box.center().x, target.center().x), between(box.center().y, target.center().y)},
                     box.width(), box.height());
}

/// The part of the box that is in the frame.
Box visible(const Box& box, const FrameResults& frame) {
  return intersection(box, Box::of({0, 0, frame.width, frame.height}));
}

}  // namespace

bool Tracker::follows(const Object& object) const {
  return std::isnormal(object.box.area()) &&
         (settings_.classes.empty() || std::ranges::count(settings_.classes, object.label) > 0);
}

void Tracker::update(FrameResults& frame, double seconds) {
  for (Track& track : tracks_) {
    if (track.missed) track.filter.slow_down(std::exp(-settings_.tuning.braking * seconds));
    track.filter.advance(std::min(seconds, longest_prediction));
    track.unseen += seconds;
  }
  // Another tracker's guesses, from a recording, would double ours.
  std::erase_if(frame.objects, [&](const Object& object) { return object.predicted && follows(object); });
  std::vector<Object*> confident;
  std::vector<Object*> weak;
  for (Object& object : frame.objects) {
    if (follows(object)) (object.confidence >= settings_.threshold ? confident : weak).push_back(&object);
  }
  const bool skipped = !frame.analysed && confident.empty() && weak.empty();
  const bool after_skip = std::exchange(skipping_, skipped);
  if (skipped) return add_predictions(frame);

  // Confident detections choose first. Weak ones are mostly clutter, but are all there is of an object that
  // is half hidden, so they go to the tracks that are left.
  const TrackerTuning& tuning = settings_.tuning;
  const auto on_course = [&](const Track& track, const Object& object) {
    const double belief =
        object.confidence >= settings_.threshold ? 1 : object.confidence / settings_.threshold;
    return score(track, track.filter, object) - std::lerp(tuning.doubtful_bar, tuning.confident_bar, belief);
  };
  associate(confident, on_course);
  associate(weak, on_course);

  // A track whose speed is unknown, or that went unwatched, has more likely leapt than been replaced by
  // another.
  const auto off_course = [&](const Track& track, const Object& object) {
    const bool unsure = !track.missed && track.evidence >= 0 && (track.sightings == 1 || after_skip);
    return unsure ? score(track, without_course(track), object) - tuning.last_resort_bar : 0;
  };
  for (Track* track : associate(confident, off_course)) track->filter = without_course(*track);

  confident.insert(confident.end(), weak.begin(), weak.end());
  for (Object* left : confident) {
    left->track_id = 0;
    if (left->confidence < settings_.threshold / 2) continue;
    tracks_.push_back(
        {.filter = {left->box, tuning.motion}, .origin = left->box.center(), .detection = left});
  }
  close_frame(frame);
}

BoxFilter Tracker::without_course(const Track& track) const {
  BoxFilter filter(track.object.box, settings_.tuning.motion);
  filter.advance(std::min(track.unseen, longest_prediction));
  return filter;
}

double Tracker::score(const Track& track, const BoxFilter& filter, const Object& object) const {
  const TrackerTuning& tuning = settings_.tuning;
  double sum = filter.log_likelihood(object.box);
  if (track.missed) sum -= tuning.missed_cost + tuning.absence_cost * track.unseen;
  if (track.id == 0) sum -= tuning.unconfirmed_cost;
  if (track.object.label != object.label) {
    // A detector may waver between car and truck, but then it draws the same box.
    if (iou(filter.box(), object.box) < 0.5F) return -HUGE_VAL;
    sum -= tuning.class_cost;
  }
  if (const auto look = embedding_of(object); !look.empty() && look.size() == track.appearance.size()) {
    sum += tuning.appearance_weight * (dot(look, track.appearance) - tuning.doubtful_cosine);
  }
  return sum;
}

std::vector<Tracker::Track*> Tracker::associate(std::vector<Object*>& detections, const Gain& gain) {
  std::vector<Track*> free;
  for (Track& track : tracks_) {
    if (track.detection == nullptr) free.push_back(&track);
  }
  const auto gain_of = [&](std::size_t track, std::size_t object) {
    return gain(*free[track], *detections[object]);
  };
  for (const auto& [track, object] : best_pairs(free.size(), detections.size(), gain_of)) {
    std::swap(free[track]->detection, detections[object]);
  }
  std::erase(detections, nullptr);
  std::erase_if(free, [](const Track* track) { return track->detection == nullptr; });
  return free;
}

double Tracker::doubt_about(const Object& detection) const {
  float overlap = 0;
  for (const Track& track : tracks_) {
    if (track.missed && track.id != 0) overlap = std::max(overlap, iou(track.filter.box(), detection.box));
  }
  const TrackerTuning& tuning = settings_.tuning;
  return 1 + tuning.doubt * std::max(0.0F, 1 - detection.confidence) + tuning.crowding * overlap;
}

bool Tracker::is_proven(const Track& track) const {
  const TrackerTuning& tuning = settings_.tuning;
  if (track.evidence >= tuning.proof * (1 - settings_.threshold)) return true;
  const Point center = track.filter.box().center();
  const double travelled =
      std::hypot(center.x - track.origin.x, center.y - track.origin.y) / track.filter.size();
  const bool half_believed = track.evidence / track.sightings >= -settings_.threshold / 2;
  // Two sightings make any line, so it takes three.
  return half_believed && track.sightings >= 3 && travelled >= tuning.travel;
}

void Tracker::absorb_detection(Track& track, const FrameResults& frame) {
  Object& object = *track.detection;
  if (++track.sightings > 1) track.filter.correct(object.box, doubt_about(object));
  track.unseen = 0;
  track.evidence += object.confidence - settings_.threshold;
  if (track.id == 0 && is_proven(track)) track.id = ++last_id_;
  if (const auto look = embedding_of(object); !look.empty()) {
    const double share = settings_.tuning.appearance_rate * object.confidence;
    blend(track.appearance, look, std::max(share, 1.0 / track.sightings));
  }

  object.track_id = track.id;
  // A rotated box may come with its sides swapped, which the filter would blur.
  const Box steady = visible(moved_towards(track.filter.box(), object.box, settings_.tuning.lead), frame);
  if (track.id != 0 && track.sightings > 1 && object.rotation == 0 && !steady.empty()) object.box = steady;
  track.object = object;
  std::erase_if(track.object.description.attributes,
                [](const Attribute& each) { return !each.embedding.empty(); });
}

void Tracker::close_frame(FrameResults& frame) {
  for (Track& track : tracks_) track.missed = track.detection == nullptr;
  for (Track& track : tracks_) {
    if (!track.missed) absorb_detection(track, frame);
    track.detection = nullptr;
  }
  std::erase_if(tracks_, [&](const Track& track) {
    return track.missed &&
           (track.id == 0 || track.unseen > settings_.max_age || visible(track.filter.box(), frame).empty());
  });
  for (Track& track : tracks_) {
    const Object* parent = track.missed ? nullptr : frame.find(track.object.parent_id);
    track.parent_track = parent != nullptr ? parent->track_id : 0;
  }
}

void Tracker::add_predictions(FrameResults& frame) const {
  for (const Track& track : tracks_) {
    const Box expected = track.filter.box();
    if (track.id == 0 || track.missed || track.unseen > settings_.max_age || visible(expected, frame).empty())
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
