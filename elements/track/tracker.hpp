// Gives objects identities that last from frame to frame.
#pragma once

#include <functional>

#include "elements/track/box_filter.hpp"

namespace ocellus {

struct TrackerSettings {
  /// The labels to follow; empty for all.
  std::vector<std::string> classes;
  /// The confidence from which a detection is believed. With half of it, an object is believed once it moves.
  double threshold = 0.6;
  /// For how many seconds a track that is not seen may still be found again.
  double max_age = 3;
  TrackerTuning tuning;
};

class Tracker {
 public:
  explicit Tracker(TrackerSettings settings) : settings_(std::move(settings)) {}

  /// Takes the next frame, `seconds` after the last. Objects that belong to a track get its id and its
  /// steadier box. A frame that was not analysed gets a predicted object for each track of the last one that
  /// was.
  void update(FrameResults& frame, double seconds);
  /// Ends every track. Ids are never given twice.
  void reset() { tracks_.clear(); }

 private:
  struct Track {
    BoxFilter filter;
    Point origin;
    /// 0 until the track is confirmed.
    std::int64_t id = 0;
    /// As it was last seen.
    Object object;
    std::int64_t parent_track = 0;
    /// A running mean of its embeddings, of length 1.
    std::vector<float> appearance;
    int sightings = 0;
    /// The sum of its detections' confidences, less the threshold for each.
    double evidence = 0;
    /// Seconds since it was seen.
    double unseen = 0;
    /// Whether the last frame that was analysed did not have it.
    bool missed = false;
    /// While a frame is being matched.
    Object* detection = nullptr;
  };

  using Gain = std::function<double(const Track&, const Object&)>;

  bool follows(const Object& object) const;
  /// What would be expected of the track if only its last box were known.
  BoxFilter without_course(const Track& track) const;
  double score(const Track& track, const BoxFilter& filter, const Object& object) const;
  /// Pairs the detections with the tracks that have none yet, and takes those out of the list.
  /// Returns the tracks that it paired.
  std::vector<Track*> associate(std::vector<Object*>& detections, const Gain& gain);
  double doubt_about(const Object& detection) const;
  bool is_proven(const Track& track) const;
  void absorb_detection(Track& track, const FrameResults& frame);
  void close_frame(FrameResults& frame);
  void add_predictions(FrameResults& frame) const;

  TrackerSettings settings_;
  std::vector<Track> tracks_;
  std::int64_t last_id_ = 0;
  bool skipping_ = false;
};

}  // namespace ocellus
