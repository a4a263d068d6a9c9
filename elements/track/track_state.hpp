// What the tracker knows of one object.
#pragma once

#include <span>

#include "elements/track/box_filter.hpp"
#include "elements/track/position_prior.hpp"

namespace ocellus {

/// The longest prediction step. Motion is not predictable for longer, and in a time-lapse video the
/// exponential growth of a box would overflow.
inline constexpr double max_prediction_seconds = 5;

struct TrackState {
  BoxFilter filter;
  PositionPrior position_prior;
  /// The centre of its first detection.
  Point origin;
  /// 0 until the track is confirmed.
  std::int64_t id = 0;
  /// The object at its last detection.
  Object object;
  /// The track id of the object inside which it was detected, or 0.
  std::int64_t parent_track = 0;
  /// The L2-normalised running mean of its embeddings.
  std::vector<float> appearance;
  /// The number of its detections.
  int hits = 0;
  /// The sum of (confidence - threshold) over its detections.
  double evidence = 0;
  double seconds_unseen = 0;
  /// True if it had no detection in the last frame in which a detector looked for it.
  bool missed = false;
  /// True if no detector looked for it in the last frame.
  bool skipped = false;
  /// True if it was found by its position prior in the last frame, so that its velocity is unknown.
  bool recovered = false;
  /// True while it is unconfirmed, and largely overlaps a better established track of another class.
  bool may_be_duplicate = false;
  /// The detection that it matched in the current frame. Null between frames.
  Object* detection = nullptr;
};

/// Empty if the object has no embedding.
inline std::span<const float> embedding_of(const Object& object) {
  for (const Attribute& attribute : object.description.attributes) {
    if (!attribute.embedding.empty()) return attribute.embedding;
  }
  return {};
}

}  // namespace ocellus
