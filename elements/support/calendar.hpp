// Times as people type and read them, and the hours and days of a time zone. Every time here is in
// milliseconds since the Unix epoch.
#pragma once

#include <cstdint>
#include <string>
#include <utility>

#include "elements/support/time_zone.hpp"

namespace OCELLUS_PRIVATE ocellus {

inline constexpr std::int64_t hour_milliseconds = 3'600'000;
inline constexpr std::int64_t day_milliseconds = 24 * hour_milliseconds;

/// The times from `start` up to, but without, `end`. By default that is all of them.
struct Period {
  std::int64_t start = -(std::int64_t{1} << 53U);
  std::int64_t end = std::int64_t{1} << 53U;
};

/// The greatest multiple of `step` that is not above `value`.
constexpr std::int64_t round_down(std::int64_t value, std::int64_t step) {
  return value - (((value % step) + step) % step);
}

class Calendar {
 public:
  explicit Calendar(TimeZone zone) : zone_(std::move(zone)) {}

  /// Reads 2026-03-02, 2026-03-02T08:00 or 2026-03-02 08:00:00.5, with or without an offset or Z. A time that
  /// the clocks show twice is the first, and one that they skip is the moment at which they do.
  std::int64_t parse(const std::string& text) const;
  /// Also reads now, today, yesterday, "yesterday 18:00", 08:00, and a duration before now, such as 24h.
  std::int64_t parse(const std::string& text, std::int64_t now) const;
  /// As 2026-03-02T08:00:00+01:00.
  std::string format(std::int64_t time) const;

  /// The period that holds `time`. Periods of less than a day start again at each midnight, and those of up
  /// to an hour also at a change of the clocks. Longer ones are whole days, counted from the day of `origin`.
  Period period_at(std::int64_t time, std::int64_t length, std::int64_t origin = 0) const;

 private:
  std::int64_t offset_at(std::int64_t time) const;
  /// What the clocks show, as if it were UTC.
  std::int64_t local(std::int64_t time) const { return time + offset_at(time); }
  /// The first time at which the clocks show `local_time` or later.
  std::int64_t first_time_at(std::int64_t local_time) const;
  /// The first time after `before` that has the offset of `after`. The two offsets differ.
  std::int64_t change_between(std::int64_t before, std::int64_t after) const;

  TimeZone zone_;
};

/// Reads a recording's start-time, which needs a time of day. Like a capture time, it is in nanoseconds.
std::int64_t parse_start_time(const std::string& text, TimeZone zone);

}  // namespace ocellus
