// Follows the objects of a rule's classes in its area, through missed detections and changes of id.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "elements/alerts/rule.hpp"
#include "elements/base/frame_interval.hpp"
#include "elements/meta/geometry.hpp"
#include "ocellus/results.hpp"

namespace ocellus {

/// An absence of less than this many seconds counts as a fault of the detector or the tracker.
inline constexpr double flicker_seconds = 3;

struct Visitor {
  std::string label;
  /// In the source's pixels.
  Box box;
  /// 0 unless it has an object in the current frame.
  int region_id = 0;
  double seconds_present = 0;
  /// True if it came just after a gap in the frames, and so may have been there before.
  bool follows_gap = false;
  /// True if the detector found it, with one of the rule's classes, when it last looked.
  bool is_seen = false;
  /// For how long the detector has looked for it in vain. It is negative while it is not missing.
  double seconds_missing = -1;
  bool is_in_frame = false;
  /// True once it has met the rule.
  bool is_due = false;
};

class Visitors {
 public:
  /// Returns the seconds for which the area has been watched since the last call. Skipped frames and outages
  /// say nothing of who has left, so that is 0 for them.
  double update(const Rule& rule, const FrameResults& frame, const Geometry& geometry, const FrameStep& step);
  /// True just after the start or a gap, while those who were there before may not have been found yet.
  bool follows_gap() const { return seconds_watched_since_gap_ < flicker_seconds; }
  void clear() { by_track_.clear(); }
  std::map<std::int64_t, Visitor>& by_track() { return by_track_; }

 private:
  struct Arrival {
    const Object* object;
    /// The zone's own measure of its stay.
    double seconds;
  };

  void advance(const FrameStep& step);
  /// Updates the known visitors, and returns the new ones.
  std::vector<Arrival> note_objects(const Rule& rule, const FrameResults& frame, const Geometry& geometry);
  /// `hidden` is the number of objects that the zone holds but the frame does not show.
  void forget_missing(std::int64_t hidden, double seconds_watched);
  void add(const Arrival& arrival, const Box& box, bool may_replace);

  std::map<std::int64_t, Visitor> by_track_;
  /// Every track of the last analysed frame, inside the area or not.
  std::set<std::int64_t> previous_tracks_;
  /// Negative until a frame has been analysed after the start or a gap.
  double seconds_since_analysis_ = -1;
  double seconds_watched_since_gap_ = 0;
};

}  // namespace ocellus
