// Follows tracks through areas and across lines.
#pragma once

#include <span>

#include "ocellus/results.hpp"

namespace ocellus {

struct CountingRules {
  enum class Anchor : std::uint8_t { bottom, center };

  /// The labels to count; empty for all.
  std::vector<std::string> classes;
  Anchor anchor = Anchor::bottom;
  /// How far an object must get from a boundary to have left it behind, in lengths of its longer side.
  double margin = 0.15;
  /// After how many seconds in an area an object is reported as dwelling; 0 for never.
  double dwell_time = 0;
  /// After how many seconds out of sight an object has gone.
  double max_age = 3;
};

class ZoneCounter {
 public:
  /// The zones are in normalised coordinates.
  ZoneCounter(std::vector<Zone> zones, const CountingRules& rules);

  /// Takes the next frame, which is at `time` and `seconds` after the last, and adds its zones, events and
  /// stays. When it `restarts`, the earlier objects have all gone. Counts are never reset.
  void update(FrameResults& frame, std::int64_t time, double seconds, bool restarts);

 private:
  /// One track's dealings with one zone.
  struct Passage {
    /// Of an area: the class that it was counted as, while it is inside.
    std::optional<std::string> entered_as;
    double seconds_inside = 0;
    bool dwelling = false;
    /// Of a line: its net crossings since it was last clear of it, and whether it ever has been.
    int crossings = 0;
    bool was_clear = false;
  };

  /// A track, as it was last seen.
  struct Visitor {
    std::int64_t track_id = 0;
    std::string label;
    /// Normalised.
    Point position;
    std::int64_t seen_at = 0;
    /// One for each zone.
    std::vector<Passage> passages;
    /// 0 unless it is in the present frame.
    int region_id = 0;
    double seconds_unseen = 0;
    /// Whether a frame has been analysed since.
    bool missed = false;
  };

  bool counts(const Object& object) const;
  Point position_of(const Object& object, const FrameResults& frame) const;
  void see(const Object& object, std::span<const Zone> in_frame, std::int64_t time, FrameResults& frame);
  void note_stays(Object& object) const;
  void stay_in(std::size_t area, Visitor& visitor, FrameResults& frame);
  void leave(std::size_t area, Visitor& visitor, FrameResults& frame);
  void settle_crossing(std::size_t line, Visitor& visitor, FrameResults& frame);
  void dismiss(Visitor& visitor, FrameResults& frame);
  Event event(const char* type, std::size_t zone, const Visitor& visitor) const;

  std::vector<Zone> zones_;
  CountingRules rules_;
  /// By track.
  std::map<std::int64_t, Visitor> visitors_;
};

}  // namespace ocellus
