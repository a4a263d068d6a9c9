// Decides which boxes to redact. An object stays covered, by a growing box, on frames in which the detector
// missed it or did not run.
#pragma once

#include "ocellus/results.hpp"

namespace ocellus {

struct RedactionRules {
  /// The classes to redact. Empty means all.
  std::vector<std::string> classes;
  /// The fraction of an object's size to add on each side of its box.
  double margin = 0.1;
  /// How many seconds a detector's results remain valid.
  double hold = 1;
};

class RedactionTracker {
 public:
  explicit RedactionTracker(RedactionRules rules) : rules_(std::move(rules)) {}

  const RedactionRules& rules() const { return rules_; }
  /// Processes the next frame, which is `seconds` after the previous one, and returns the boxes to cover.
  /// `restarts` forgets the earlier detections, as is needed after a seek.
  std::vector<Box> update(const FrameResults& frame, double seconds, bool restarts);
  /// True if there are no detector results from the last `hold` seconds. update() then returns the whole
  /// frame.
  bool covers_whole_frame() const { return !since_detection_ || *since_detection_ > rules_.hold; }

 private:
  struct Detection {
    Box box;
    std::int64_t track_id = 0;
    /// In pixels per second.
    double speed = 0;
    /// Seconds since the object was detected.
    double age = 0;
  };

  bool should_redact(const Object& object) const;
  /// Returns a new entry for the object. An earlier entry for the same object gives its speed, and is
  /// removed.
  Detection replace_earlier(const Object& object);
  Box cover_for(const Detection& detection) const;

  RedactionRules rules_;
  std::vector<Detection> detections_;
  Box frame_;
  /// Seconds since the last frame with detector results. Empty until there has been one.
  std::optional<double> since_detection_;
};

}  // namespace ocellus
