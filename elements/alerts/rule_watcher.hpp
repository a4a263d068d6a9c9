// Decides when one rule raises an alert: once for each incident, within its schedule and its cooldown.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "elements/alerts/rule.hpp"
#include "elements/alerts/visitors.hpp"

namespace ocellus {

class RuleWatcher {
 public:
  /// For `at-least`: that many had been present for `seconds` at `time`.
  struct Crowd {
    /// Describes what was counted, which a reload may change.
    std::string condition;
    double seconds = 0;
    std::int64_t time = 0;
  };

  /// What has to outlast the process. The times are capture times.
  struct Memory {
    /// That of the latest alert.
    std::optional<std::int64_t> raised_at;
    /// A time at which that alert's incident was still going on. It is empty once the incident has ended.
    std::optional<std::int64_t> open_at;
    std::optional<Crowd> crowd;
  };

  RuleWatcher(Rule rule, TimeZone zone) : rule_(std::move(rule)), zone_(std::move(zone)) {}

  const Rule& rule() const { return rule_; }
  /// Returns the alerts for the next frame, which is at `time` nanoseconds of stream time.
  std::vector<Event> update(const FrameResults& frame, const Geometry& geometry, std::int64_t time,
                            const FrameStep& step);
  /// Continues from an earlier run. `now` is a capture time.
  void restore(const Memory& memory, std::int64_t now);
  /// Returns the memory if it has changed since the last call.
  std::optional<Memory> take_memory();

 private:
  /// What the area's visitors amount to.
  struct Finding {
    /// The alert, if what the detector last saw meets the rule.
    std::optional<Event> alert;
    /// Whether the rule may still be met, counting the objects that are hidden.
    bool may_be_met = false;
  };

  Event alert_for(std::int64_t track, std::int64_t time, double seconds);
  Finding find_stay(std::int64_t time);
  Finding find_crowd(std::int64_t time, const FrameStep& step);
  std::optional<Event> watch_area(const FrameResults& frame, const Geometry& geometry, std::int64_t time,
                                  const FrameStep& step);
  /// Whether the schedule and the cooldown allow an alert for a new incident.
  bool may_raise(const FrameResults& frame) const;
  /// An incident whose objects are still there when the schedule begins anew is a new one.
  bool is_in_period_of_incident(const FrameResults& frame) const;
  void note_alert(const FrameResults& frame, bool opens_incident);
  void close_incident();
  /// Keeps the memory of an incident and of a crowd recent, while they last.
  void refresh_memory(std::int64_t now);

  Rule rule_;
  TimeZone zone_;
  Visitors visitors_;
  /// For `at-least`: how long that many have been present.
  std::optional<double> crowd_seconds_;
  /// The same for an earlier run's crowd, until it has been found again or given up.
  std::optional<double> awaited_crowd_seconds_;
  /// How long the area has been watched without the rule being met.
  double quiet_seconds_ = 0;
  double cooldown_left_ = 0;
  bool has_incident_ = false;
  /// Whether an incident was going on at the last gap in the frames.
  bool is_interrupted_ = false;
  Memory memory_;
  bool has_new_memory_ = false;
};

}  // namespace ocellus
