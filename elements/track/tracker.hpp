// A multi-object tracker. It keeps a Kalman filter for each track, and matches tracks with detections by
// motion, class and, where objects have embeddings, appearance.
#pragma once

#include <functional>

#include "elements/support/logging.hpp"
#include "elements/track/box_filter.hpp"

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

class Tracker {
 public:
  Tracker(TrackerSettings settings, Log log) : settings_(std::move(settings)), log_(log) {}

  /// Processes the next frame, which is `seconds` after the previous one. Each object that matches a track
  /// gets the track's id and a smoothed box. A frame that was not analysed gets a predicted object for each
  /// track that was detected in the last analysed frame.
  void update(FrameResults& frame, double seconds);
  /// Ends every track. Ids are never reused.
  void reset();

 private:
  struct Track {
    BoxFilter filter;
    /// The centre of its first detection.
    Point origin;
    /// 0 until the track is confirmed.
    std::int64_t id = 0;
    /// The object at its last detection.
    Object object;
    std::int64_t parent_track = 0;
    /// The L2-normalised running mean of its embeddings.
    std::vector<float> appearance;
    int hits = 0;
    /// The sum of (confidence - threshold) over its detections.
    double evidence = 0;
    double seconds_unseen = 0;
    /// True if it had no detection in the last analysed frame.
    bool missed = false;
    /// The detection that it matched in the current frame. Null outside update().
    Object* detection = nullptr;
  };

  using Gain = std::function<double(const Track&, const Object&)>;

  bool is_trackable(const Object& object) const;
  /// Returns a filter that predicts from the track's last box alone, with an unknown velocity.
  BoxFilter filter_without_velocity(const Track& track) const;
  double score(const Track& track, const BoxFilter& filter, const Object& object) const;
  /// Matches detections with the tracks that are still unmatched, and removes the matched ones from
  /// `detections`. Returns the tracks that it matched.
  std::vector<Track*> associate(std::vector<Object*>& detections, const Gain& gain);
  double noise_scale_for(const Object& detection) const;
  bool can_confirm(const Track& track) const;
  void apply_detection(Track& track, const FrameResults& frame);
  void finish_frame(FrameResults& frame);
  /// Returns why the track must be removed after this frame, or null if it continues.
  const char* reason_to_end(const Track& track, const FrameResults& frame) const;
  void add_predictions(FrameResults& frame) const;

  TrackerSettings settings_;
  Log log_;
  std::vector<Track> tracks_;
  std::int64_t last_id_ = 0;
  bool last_frame_skipped_ = false;
};

}  // namespace ocellus
