// Matches a frame's detections with the tracks, by motion, class and, where objects have embeddings,
// appearance.
#pragma once

#include <optional>

#include "elements/track/track_state.hpp"

namespace ocellus {

class Matcher {
 public:
  /// A detection is confident from `threshold` up. The tracks and the tuning must outlive the matcher.
  Matcher(std::vector<TrackState>& tracks, double threshold, const TrackerTuning& tuning)
      : tracks_(tracks), threshold_(threshold), tuning_(tuning) {}

  /// Sets the `detection` of each track that matches, and returns the other detections, the confident ones
  /// first.
  std::vector<Object*> match(const std::vector<Object*>& detections);
  /// Removes each unconfirmed track whose detection is a second box, of another class, on the object of a
  /// better established track. Confirmed tracks stay, because two objects also overlap when one passes the
  /// other.
  void drop_duplicates();

 private:
  /// Each pass has two functions. Gain gives the benefit of a match. Reach gives a search region that holds
  /// the centre of every detection with a positive gain, or nothing if the track takes no part in the pass.
  using Gain = double (Matcher::*)(const TrackState&, const Object&) const;
  using Reach = std::optional<Box> (Matcher::*)(const TrackState&) const;

  /// Matches detections with the tracks that are still unmatched, and removes the matched ones from
  /// `detections`. Returns the tracks that it matched.
  std::vector<TrackState*> associate(std::vector<Object*>& detections, Reach reach, Gain gain);

  /// The passes, in order. Motion matches by the Kalman filter's prediction, fallback by the last box with no
  /// velocity, and recovery by the PositionPrior.
  std::optional<Box> motion_reach(const TrackState& track) const;
  double motion_gain(const TrackState& track, const Object& object) const;
  std::optional<Box> fallback_reach(const TrackState& track) const;
  double fallback_gain(const TrackState& track, const Object& object) const;
  std::optional<Box> recovery_reach(const TrackState& track) const;
  double recovery_gain(const TrackState& track, const Object& object) const;

  /// Returns a filter that predicts from the track's last box alone, with an unknown velocity.
  BoxFilter filter_without_velocity(const TrackState& track) const;
  /// The detection's log-likelihood under `filter`, less the penalties, plus the appearance score.
  double score(const TrackState& track, const BoxFilter& filter, const Object& object) const;
  /// A region that holds the centre of every detection whose score is above `min_score`.
  Box score_reach(const TrackState& track, const BoxFilter& filter, double min_score) const;
  /// The part of the score that is lost whatever the detection.
  double track_cost(const TrackState& track) const;
  double appearance_score(const TrackState& track, const Object& object) const;
  void drop_if_duplicate(TrackState& track, TrackState& better) const;

  std::vector<TrackState>& tracks_;
  double threshold_;
  const TrackerTuning& tuning_;
};

}  // namespace ocellus
