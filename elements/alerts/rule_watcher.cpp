#include "elements/alerts/rule_watcher.hpp"

#include <algorithm>
#include <cmath>

#include "elements/base/step_state.hpp"
#include "models/support/text.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

/// Covers the rounding error in a sum of many frame intervals.
constexpr double time_tolerance = 1e-6;

double seconds_between(std::int64_t earlier, std::int64_t later) {
  return (static_cast<double>(later) - static_cast<double>(earlier)) / 1e9;
}

bool is_within(double seconds, std::int64_t time, std::int64_t now) {
  return std::abs(seconds_between(time, now)) < seconds;
}

std::string crowd_condition(const Rule& rule) {
  return message("{} [{}] in {}", rule.at_least.value_or(0), join(rule.classes, ", "), rule.zone);
}

}  // namespace

std::vector<Event> RuleWatcher::update(const FrameResults& frame, const Geometry& geometry, std::int64_t time,
                                       const FrameStep& step) {
  cooldown_left_ -= step.seconds;
  std::vector<Event> alerts;
  for (const Event& event : frame.events) {
    const bool is_wanted = event.type == "cross" && event.label == rule_.zone &&
                           rule_.has_class(event.object_label) &&
                           (rule_.direction.empty() || event.direction == rule_.direction);
    if (!is_wanted || !may_raise(frame)) continue;
    alerts.push_back({.type = "alert",
                      .label = rule_.name,
                      .start = event.start,
                      .end = event.end,
                      .region_id = event.region_id,
                      .track_id = event.track_id,
                      .object_label = event.object_label,
                      .direction = event.direction,
                      .zone = rule_.zone,
                      .count = 1});
    note_alert(frame, false);
  }
  if (std::optional<Event> alert = watch_area(frame, geometry, time, step))
    alerts.push_back(std::move(*alert));
  return alerts;
}

std::optional<Event> RuleWatcher::watch_area(const FrameResults& frame, const Geometry& geometry,
                                             std::int64_t time, const FrameStep& step) {
  if (step.follows_outage && step.seconds > StepState::max_gap_seconds) {
    visitors_.clear();
    crowd_seconds_.reset();
    awaited_crowd_seconds_.reset();
    close_incident();
  }
  if (step.restarts || step.follows_outage) {
    quiet_seconds_ = 0;
    is_interrupted_ = has_incident_;
  }
  const double watched = visitors_.update(rule_, frame, geometry, step);
  const Finding finding = rule_.at_least ? find_crowd(time, step) : find_stay(time);
  quiet_seconds_ = finding.alert ? 0 : quiet_seconds_ + watched;
  if (!finding.may_be_met && quiet_seconds_ + time_tolerance >= flicker_seconds) close_incident();

  if (frame.capture_time) refresh_memory(*frame.capture_time);
  if (!finding.alert || is_in_period_of_incident(frame) || !may_raise(frame)) return std::nullopt;
  note_alert(frame, true);
  return finding.alert;
}

Event RuleWatcher::alert_for(std::int64_t track, std::int64_t time, double seconds) {
  const auto& all = visitors_.by_track();
  const Visitor& visitor = all.at(track);
  return {.type = "alert",
          .label = rule_.name,
          .start = time - std::llround(seconds * 1e9),
          .end = time,
          .region_id = visitor.region_id,
          .track_id = track,
          .object_label = visitor.label,
          .zone = rule_.zone,
          .count = static_cast<int>(
              std::ranges::count_if(all, [](const auto& each) { return each.second.is_seen; }))};
}

RuleWatcher::Finding RuleWatcher::find_stay(std::int64_t time) {
  Finding finding;
  std::int64_t cause = 0;
  double longest = -1;
  for (auto& [track, visitor] : visitors_.by_track()) {
    // Whoever is there after a gap belongs to the incident that was going on before it.
    visitor.is_due |= std::exchange(visitor.follows_gap, false) && is_interrupted_ && has_incident_;
    visitor.is_due |=
        visitor.is_seen && visitor.seconds_present + time_tolerance >= rule_.seconds.value_or(0);
    finding.may_be_met |= visitor.is_due;
    if (!visitor.is_due || !visitor.is_seen || visitor.seconds_present <= longest) continue;
    cause = track;
    longest = visitor.seconds_present;
  }
  if (cause != 0) finding.alert = alert_for(cause, time, longest);
  return finding;
}

RuleWatcher::Finding RuleWatcher::find_crowd(std::int64_t time, const FrameStep& step) {
  std::int64_t seen = 0;
  std::int64_t newest = 0;
  double shortest = HUGE_VAL;
  for (const auto& [track, visitor] : visitors_.by_track()) {
    seen += visitor.is_seen ? 1 : 0;
    if (!visitor.is_seen || visitor.seconds_present > shortest) continue;
    newest = track;
    shortest = visitor.seconds_present;
  }
  Finding finding{.may_be_met = std::ssize(visitors_.by_track()) >= *rule_.at_least};
  if (!finding.may_be_met || step.restarts) crowd_seconds_.reset();
  if (crowd_seconds_) *crowd_seconds_ += step.seconds;
  if (!visitors_.follows_gap()) awaited_crowd_seconds_.reset();
  if (awaited_crowd_seconds_ && !step.restarts) *awaited_crowd_seconds_ += step.seconds;
  if (seen < *rule_.at_least) return finding;
  if (!crowd_seconds_) {
    crowd_seconds_ = std::exchange(awaited_crowd_seconds_, std::nullopt).value_or(0);
    memory_.crowd.reset();
  }
  // An incident goes on through a short dip, although the crowd is timed anew.
  if (has_incident_ || *crowd_seconds_ + time_tolerance >= rule_.seconds.value_or(0))
    finding.alert = alert_for(newest, time, *crowd_seconds_);
  return finding;
}

bool RuleWatcher::may_raise(const FrameResults& frame) const {
  if (cooldown_left_ > time_tolerance) return false;
  if (!rule_.schedule) return true;
  if (!frame.capture_time) return false;
  const WallTime now = wall_time(*frame.capture_time, zone_);
  return rule_.schedule->end_of_period(now) > now;
}

bool RuleWatcher::is_in_period_of_incident(const FrameResults& frame) const {
  if (!has_incident_ || !rule_.schedule || !memory_.raised_at || !frame.capture_time) return has_incident_;
  // When the clocks go back, the end of a period may come twice. The time between is the same period.
  return wall_time(*frame.capture_time, zone_) <
         rule_.schedule->end_of_period(wall_time(*memory_.raised_at, zone_));
}

void RuleWatcher::note_alert(const FrameResults& frame, bool opens_incident) {
  cooldown_left_ = rule_.cooldown;
  has_incident_ = opens_incident;
  memory_.raised_at = frame.capture_time;
  memory_.open_at = opens_incident ? frame.capture_time : std::nullopt;
  has_new_memory_ = true;
}

void RuleWatcher::close_incident() {
  if (!std::exchange(has_incident_, false)) return;
  memory_.open_at.reset();
  has_new_memory_ = true;
}

void RuleWatcher::refresh_memory(std::int64_t now) {
  if (has_incident_ && memory_.open_at && !is_within(StepState::refresh_seconds, *memory_.open_at, now)) {
    memory_.open_at = now;
    has_new_memory_ = true;
  }
  if (crowd_seconds_ &&
      (!memory_.crowd || !is_within(StepState::refresh_seconds, memory_.crowd->time, now))) {
    memory_.crowd = {crowd_condition(rule_), *crowd_seconds_, now};
    has_new_memory_ = true;
  } else if (memory_.crowd && !crowd_seconds_ && !awaited_crowd_seconds_) {
    memory_.crowd.reset();
    has_new_memory_ = true;
  }
}

void RuleWatcher::restore(const Memory& memory, std::int64_t now) {
  if (memory_.raised_at) return;
  memory_ = memory;
  // A box with no battery may start with its clock far behind, which must not lengthen the cooldown.
  const auto seconds_since = [&](std::int64_t time) { return std::max(seconds_between(time, now), 0.0); };
  if (memory.raised_at) cooldown_left_ = rule_.cooldown - seconds_since(*memory.raised_at);
  has_incident_ = memory.open_at && is_within(StepState::max_gap_seconds, *memory.open_at, now);
  if (const auto& crowd = memory.crowd; crowd && crowd->condition == crowd_condition(rule_) &&
                                        is_within(StepState::max_gap_seconds, crowd->time, now))
    awaited_crowd_seconds_ = crowd->seconds + seconds_since(crowd->time);
}

std::optional<RuleWatcher::Memory> RuleWatcher::take_memory() {
  return std::exchange(has_new_memory_, false) ? std::optional(memory_) : std::nullopt;
}

}  // namespace ocellus
