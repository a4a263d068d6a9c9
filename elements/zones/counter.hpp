// Detects and counts the tracks that enter or leave areas and that cross lines.
#pragma once

#include <functional>
#include <span>

#include "elements/base/frame_interval.hpp"
#include "elements/meta/geometry.hpp"
#include "elements/zones/saved_zone.hpp"
#include "elements/zones/zone_settings.hpp"
#include "ocellus/results.hpp"

namespace ocellus {

struct CountingRules {
  enum class Anchor : std::uint8_t { bottom, center };

  /// The classes to count, in a zone that has none of its own. Empty means all.
  std::vector<std::string> classes;
  Anchor anchor = Anchor::bottom;
  /// Hysteresis: how far past a boundary an object must move to be counted, as a multiple of its longer side.
  double margin = 0.15;
  /// The seconds that an object must spend in an area to cause a dwell event. 0 disables dwell events.
  double dwell_time = 0;
  /// How many seconds an object may go undetected before it counts as having left.
  double max_age = 3;
};

class ZoneCounter {
 public:
  ZoneCounter(const std::vector<ZoneSettings>& zones, const CountingRules& rules);

  /// Processes the next frame, which is at `time`, and adds zones, events and stays (each object's time in
  /// an area) to it. Counts are never reset. Returns the events that it added, as a view into `frame.events`.
  std::span<const Event> update(FrameResults& frame, const Geometry& geometry, std::int64_t time,
                                const FrameStep& step);
  const std::vector<Zone>& zones() const { return zones_; }
  void set_max_age(double seconds) { rules_.max_age = seconds; }

  /// The objects that the area holds, which are as many as its counts say.
  std::vector<Occupant> occupants(std::size_t area) const;
  /// Adds the counts of an earlier run. Its occupants stay in the area until a new track takes the place of
  /// each, or else until they have been looked for as long as a hidden object is.
  void restore(std::size_t zone, const SavedZone& saved);
  /// Takes over the tracks of one that followed the same ids, in each zone that keeps its name and its kind.
  /// Call it after restore() and before the first frame. `time` is that of its last frame, on our timeline.
  void continue_from(const ZoneCounter& earlier, std::int64_t time);

 private:
  /// What the counter has for each zone, beside its counts.
  struct ZoneRules {
    Labels classes;
    double dwell_time = 0;
    /// The occupants from an earlier run, or from before an outage, that have not been found again.
    std::vector<Occupant> awaited;

    bool counts(const std::string& label) const;
  };

  /// The state of one track in relation to one zone.
  struct ZoneState {
    /// The last of the track's classes that the zone counts, and its position, in normalised coordinates,
    /// when the zone last followed it. The position is empty until then.
    std::string label;
    std::optional<Point> position;
    /// For an area: the class that the track had when it entered. Empty while it is outside.
    std::optional<std::string> entered_as;
    double seconds_inside = 0;
    /// True once the dwell event has been reported.
    bool dwelling = false;
    /// For a line: the net inward crossings since the track was last beyond the margin, and whether it has
    /// ever been beyond the margin.
    int crossings = 0;
    bool was_beyond_margin = false;
  };

  /// The state of one track at its last detection.
  struct TrackState {
    std::int64_t track_id = 0;
    /// In nanoseconds of stream time.
    std::int64_t seen_at = 0;
    /// One for each zone.
    std::vector<ZoneState> zone_states;
    /// 0 unless the track has an object in the current frame.
    int region_id = 0;
    double seconds_unseen = 0;
    /// True if a frame has been analysed since the last detection.
    bool missed = false;
    /// True if there has been an outage since the last detection.
    bool is_interrupted = false;
  };

  bool is_countable(const Object& object) const;
  bool has_counted_class(const Object& object) const;
  /// The box is in the buffer's pixels, and the position in the source's coordinates from 0 to 1.
  Point position_of(const Box& box, const Geometry& geometry) const;
  void update_track(const Object& object, const Geometry& geometry, std::span<const Zone> pixel_zones,
                    std::int64_t time, FrameResults& frame);
  void add_stays(Object& object);
  /// Ends the tracks for which `has_ended` is true.
  void end_tracks(FrameResults& frame, const std::function<bool(const TrackState&)>& has_ended);
  /// Lets a new track take the place of an awaited occupant. `reach` is how far one may be from where it was
  /// saved, in normalised coordinates, and still keep its time.
  void resume_stay(std::size_t area, ZoneState& state, Point reach, const FrameResults& frame);
  /// Moves the tracks and the awaited occupants on by one step, and ends those that cannot outlast it.
  void advance(FrameResults& frame, std::int64_t time, const FrameStep& step);
  /// Takes the stay from its track, which is `seconds` older than it knows, for another track to resume.
  void await(std::size_t area, TrackState& track, double seconds);
  void give_up_on_awaited(FrameResults& frame, std::int64_t time);
  void enter(std::size_t area, TrackState& track, FrameResults& frame);
  void report_dwell(std::size_t area, TrackState& track, std::int64_t time, FrameResults& frame);
  void leave(std::size_t area, TrackState& track, FrameResults& frame);
  void count_crossing(std::size_t line, TrackState& track, FrameResults& frame);
  void end_track(TrackState& track, FrameResults& frame);
  Event event(const char* type, std::size_t zone, const TrackState& track) const;

  std::vector<Zone> zones_;
  std::vector<ZoneRules> zone_rules_;
  CountingRules rules_;
  /// How long the awaited occupants have been looked for. It is empty until a frame has been analysed.
  std::optional<double> seconds_awaited_;
  bool has_started_ = false;
  /// That of the latest frame.
  std::int64_t time_ = 0;
  /// Keyed by track id.
  std::map<std::int64_t, TrackState> tracks_;
};

}  // namespace ocellus
