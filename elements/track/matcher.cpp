#include "elements/track/matcher.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <tuple>
#include <utility>

#include "elements/track/box_grid.hpp"
#include "models/support/assignment.hpp"

namespace ocellus {
namespace {

/// A detector may give one object several classes, such as car and truck. The motion detector's boxes mark
/// where pixels changed, so they are never a second class of a detected object. Nor is a person, who may
/// have nearly the same box as the motorcycle or the chair that they sit on.
bool may_be_confused(const Object& a, const Object& b) {
  const auto is_distinct = [](const Object& object) {
    return object.label == "motion" || object.label == "person";
  };
  return !is_distinct(a) && !is_distinct(b);
}

BoxGrid grid_of_centers(const std::vector<Object*>& objects) {
  std::vector<Box> centers;
  centers.reserve(objects.size());
  for (const Object* const object : objects) centers.push_back(Box::around(object->box.center(), 0, 0));
  return BoxGrid(std::move(centers));
}

}  // namespace

std::vector<Object*> Matcher::match(const std::vector<Object*>& detections) {
  std::vector<Object*> confident;
  std::vector<Object*> weak;
  for (Object* const object : detections)
    (object->confidence >= threshold_ ? confident : weak).push_back(object);
  // Match confident detections first. Weak ones are mostly false positives, but a partly occluded object
  // produces nothing better, so match them with the remaining tracks.
  associate(confident, &Matcher::motion_reach, &Matcher::motion_gain);
  associate(weak, &Matcher::motion_reach, &Matcher::motion_gain);
  for (TrackState* const track : associate(confident, &Matcher::fallback_reach, &Matcher::fallback_gain))
    track->filter = filter_without_velocity(*track);
  for (TrackState& track : tracks_) track.recovered = false;
  for (TrackState* const track : associate(confident, &Matcher::recovery_reach, &Matcher::recovery_gain)) {
    track->filter = BoxFilter(track->detection->box, tuning_.motion);
    track->recovered = true;
  }
  confident.insert(confident.end(), weak.begin(), weak.end());
  return confident;
}

std::vector<TrackState*> Matcher::associate(std::vector<Object*>& detections, Reach reach, Gain gain) {
  if (detections.empty()) return {};
  const BoxGrid grid = grid_of_centers(detections);
  std::vector<Pairing> allowed;
  for (std::size_t row = 0; row < tracks_.size(); ++row) {
    const TrackState& track = tracks_[row];
    const std::optional<Box> region = track.detection == nullptr ? (this->*reach)(track) : std::nullopt;
    if (!region) continue;
    grid.for_each_touching(*region, [&](std::size_t column) {
      allowed.push_back({row, column, (this->*gain)(track, *detections[column])});
    });
  }
  std::vector<TrackState*> matched;
  for (const auto& [row, column] : best_pairs(std::move(allowed), detections.size())) {
    std::swap(tracks_[row].detection, detections[column]);
    matched.push_back(&tracks_[row]);
  }
  std::erase(detections, nullptr);
  return matched;
}

std::optional<Box> Matcher::motion_reach(const TrackState& track) const {
  const Box predicted = score_reach(track, track.filter, tuning_.min_score_confident);
  const PositionPrior& position_prior = track.position_prior;
  return position_prior.is_at_rest() ? enclosing(predicted, position_prior.reach(track.seconds_unseen))
                                     : predicted;
}

/// A resting object competes for its place from the first pass on. Otherwise a neighbour that was lost more
/// recently would take its detection.
double Matcher::motion_gain(const TrackState& track, const Object& object) const {
  const double relative_confidence = object.confidence >= threshold_ ? 1 : object.confidence / threshold_;
  const double gain = score(track, track.filter, object) -
                      std::lerp(tuning_.min_score_weak, tuning_.min_score_confident, relative_confidence);
  const bool is_resting = track.id != 0 && track.position_prior.is_at_rest();
  return is_resting ? std::max(gain, recovery_gain(track, object)) : gain;
}

/// The fallback pass ignores velocity. If a track's velocity is unknown, or frames were skipped, its object
/// is more likely to have moved unexpectedly than to have been replaced by another.
std::optional<Box> Matcher::fallback_reach(const TrackState& track) const {
  const bool velocity_uncertain = track.hits == 1 || track.recovered || track.skipped;
  if (track.missed || track.evidence < 0 || !velocity_uncertain || track.position_prior.is_at_rest())
    return {};
  return score_reach(track, filter_without_velocity(track), tuning_.min_score_fallback);
}

double Matcher::fallback_gain(const TrackState& track, const Object& object) const {
  return score(track, filter_without_velocity(track), object) - tuning_.min_score_fallback;
}

/// The recovery pass is for objects that have been unseen for so long that the filter finds no place likely.
std::optional<Box> Matcher::recovery_reach(const TrackState& track) const {
  if (track.id == 0 || track.seconds_unseen < tuning_.recovery.min_seconds) return {};
  return track.position_prior.reach(track.seconds_unseen);
}

double Matcher::recovery_gain(const TrackState& track, const Object& object) const {
  const bool same_class = track.object.label == object.label;
  if (!same_class && !may_be_confused(track.object, object)) return 0;
  const double min_fit = same_class ? tuning_.recovery.min_fit : tuning_.duplicate_iou;
  const double fit = track.position_prior.fit(object.box, track.seconds_unseen);
  return tuning_.recovery.fit_weight * (fit - min_fit) + std::min(0.0, appearance_score(track, object));
}

BoxFilter Matcher::filter_without_velocity(const TrackState& track) const {
  BoxFilter filter(track.object.box, tuning_.motion);
  filter.advance(std::min(track.seconds_unseen, max_prediction_seconds));
  return filter;
}

double Matcher::score(const TrackState& track, const BoxFilter& filter, const Object& object) const {
  const bool same_class = track.object.label == object.label;
  // When a detector alternates between classes, the box stays the same.
  if (!same_class && (!may_be_confused(track.object, object) || iou(filter.box(), object.box) < 0.5F))
    return -HUGE_VAL;
  return filter.log_likelihood(object.box) - track_cost(track) - (same_class ? 0 : tuning_.class_cost) +
         appearance_score(track, object);
}

Box Matcher::score_reach(const TrackState& track, const BoxFilter& filter, double min_score) const {
  const double best_appearance =
      track.appearance.empty() ? 0 : tuning_.appearance_weight * (1 - tuning_.neutral_cosine);
  return filter.likely_centers(min_score + track_cost(track) - best_appearance);
}

double Matcher::track_cost(const TrackState& track) const {
  return (track.missed ? tuning_.missed_cost + tuning_.absence_cost * track.seconds_unseen : 0) +
         (track.id == 0 ? tuning_.unconfirmed_cost : 0);
}

double Matcher::appearance_score(const TrackState& track, const Object& object) const {
  const std::span<const float> embedding = embedding_of(object);
  if (embedding.empty() || embedding.size() != track.appearance.size()) return 0;
  const float cosine =
      std::transform_reduce(embedding.begin(), embedding.end(), track.appearance.begin(), 0.0F);
  return tuning_.appearance_weight * (cosine - tuning_.neutral_cosine);
}

void Matcher::drop_duplicates() {
  std::vector<TrackState*> detected;
  std::vector<Object*> detections;
  for (TrackState& track : tracks_) {
    if (track.detection == nullptr) continue;
    track.may_be_duplicate = false;
    detected.push_back(&track);
    detections.push_back(track.detection);
  }
  const BoxGrid grid = grid_of_centers(detections);
  const auto rank = [](const TrackState* track) {
    return std::tuple(track->id != 0, track->hits, track->detection->confidence, track);
  };
  for (TrackState* const track : detected) {
    if (track->id != 0) continue;
    grid.for_each_touching(track->detection->box, [&](std::size_t index) {
      TrackState* const other = detected[index];
      if (track->detection != nullptr && other->detection != nullptr && rank(other) > rank(track))
        drop_if_duplicate(*track, *other);
    });
  }
  std::erase_if(tracks_,
                [](const TrackState& track) { return track.may_be_duplicate && track.detection == nullptr; });
}

void Matcher::drop_if_duplicate(TrackState& track, TrackState& better) const {
  const Object& own = *track.detection;
  const Object& other = *better.detection;
  if (own.label == other.label || own.parent_id != other.parent_id || !may_be_confused(own, other)) return;
  const float overlap = iou(own.bounds(), other.bounds());
  track.may_be_duplicate |= overlap > tuning_.possible_duplicate_iou;
  if (overlap <= tuning_.duplicate_iou) return;
  // The more confident box is the better evidence for a track that has yet to be confirmed.
  if (better.id == 0 && other.confidence < own.confidence) std::swap(better.detection, track.detection);
  std::exchange(track.detection, nullptr)->track_id = 0;
}

}  // namespace ocellus
