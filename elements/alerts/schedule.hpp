// The times of the week at which a rule applies.
#pragma once

#include <cstdint>
#include <vector>

#include "elements/support/time_zone.hpp"
#include "models/support/yaml.hpp"

namespace ocellus {

/// What a clock on the wall shows, as seconds since Monday 1970-01-05 00:00. When the clocks change, it skips
/// or repeats an hour.
using WallTime = std::int64_t;

/// `utc` is in nanoseconds since the Unix epoch.
WallTime wall_time(std::int64_t utc, const TimeZone& zone);

class Schedule {
 public:
  /// From `start` up to but not including `end`, in seconds since the week began.
  struct Span {
    std::int64_t start = 0;
    std::int64_t end = 0;
  };

  /// Reads a text such as "Mon-Fri 18:00-08:00", or a list of them.
  explicit Schedule(const Yaml& value);

  /// Returns when the schedule next stops applying, which is `time` itself if it does not apply then.
  WallTime end_of_period(WallTime time) const;

 private:
  /// Sorted, with gaps between them. They cover three weeks, so that no period is cut short on a Sunday.
  std::vector<Span> spans_;
};

}  // namespace ocellus
