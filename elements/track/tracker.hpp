// A multi-object tracker. It starts, updates and ends the tracks, and predicts them on frames that were
// skipped.
#pragma once

#include <functional>

#include "elements/base/frame_interval.hpp"
#include "elements/meta/geometry.hpp"
#include "elements/support/logging.hpp"
#include "elements/track/track_state.hpp"

namespace ocellus {

struct TrackerSettings {
  /// The classes to track. Empty means all.
  std::vector<std::string> classes;
  /// A detection at or above this is confident. With half of it, a track is confirmed once it moves.
  double threshold = 0.6;
  /// How many seconds a track is kept after its last detection.
  double max_age = 3;
  TrackerTuning tuning;
};

class ObjectTracker {
 public:
  ObjectTracker(TrackerSettings settings, Log log) : settings_(std::move(settings)), log_(log) {}

  /// Processes the next frame. Each object that matches a track gets the track's id and a smoothed box. A
  /// frame that was not analysed gets a predicted object for each track that was detected in the last
  /// analysed frame. Ids are never reused.
  void update(FrameResults& frame, const Geometry& geometry, const FrameStep& step);
  /// Call it before the first frame.
  void start_ids_after(std::int64_t id) { last_id_ = id; }
  /// Takes over the tracks of one that followed the same stream. Call it before the first frame.
  void continue_from(ObjectTracker earlier);

 private:
  bool is_trackable(const Object& object) const;
  /// Removes the tracks for which `reason_for` does not return null.
  void end_tracks(const FrameResults& frame, const std::function<const char*(const TrackState&)>& reason_for);
  /// Moves the tracks along when the source's picture changes its size or its place in the frame.
  void follow_picture(const Geometry& geometry);
  /// Gives each detection to a track, which may be a new one, or leaves it without an id.
  void match(FrameResults& frame);
  void mark_missed_tracks(const FrameResults& frame);
  /// The factor for the detection's measurement noise. `overlap_with_missed` is its highest IoU with a
  /// confirmed track that got no detection.
  double noise_scale_for(const Object& detection, float overlap_with_missed) const;
  bool can_confirm(const TrackState& track) const;
  void apply_detection(TrackState& track, const FrameResults& frame, float overlap_with_missed);
  void finish_frame(FrameResults& frame);
  /// Returns why the track must be removed after this frame, or null if it continues.
  const char* reason_to_end(const TrackState& track, const FrameResults& frame) const;
  void add_predictions(FrameResults& frame) const;

  TrackerSettings settings_;
  Log log_;
  std::vector<TrackState> tracks_;
  std::int64_t last_id_ = 0;
  /// From the source's normalised coordinates to the pixels of the last frame, in which the tracks are kept.
  Transform to_pixels_;
};

}  // namespace ocellus
