#include "elements/zones/count_keeper.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace ocellus {
namespace {

double seconds_from(std::int64_t earlier, std::int64_t later) {
  return (static_cast<double>(later) - static_cast<double>(earlier)) / 1e9;
}

}  // namespace

CountKeeper::CountKeeper(const std::vector<ZoneSettings>& zones, const std::string& reset,
                         const StateSettings& settings, GstElement* element)
    : state_(settings, "zone", element) {
  for (const ZoneSettings& each : zones) resets_.push_back({reset, each.reset});
}

void CountKeeper::restore(const FrameResults& frame, ZoneCounter& counter) {
  now_ = frame.capture_time.value_or(now_);
  if (state_.is_kept()) return;
  const std::vector<Zone>& zones = counter.zones();
  const auto has_counts = [](const Zone& zone) { return !zone.counts.empty(); };
  const bool is_late = std::ranges::any_of(zones, has_counts);
  state_.restore(frame, [&](const std::string& name, const std::string& text) {
    const auto zone = std::ranges::find(zones, name, &Zone::name);
    if (zone != zones.end())
      restore_zone(static_cast<std::size_t>(zone - zones.begin()), SavedZone::parse(text), counter);
  });
  stays_saved_at_ = now_;
  // These were counted while the folder could not be read.
  for (std::size_t i = 0; is_late && state_.is_kept() && i < zones.size(); ++i) save(i, counter);
}

void CountKeeper::restore_zone(std::size_t zone, SavedZone saved, ZoneCounter& counter) {
  bool is_reset = saved.kind != counter.zones()[zone].kind;
  for (std::size_t i = 0; i < saved.resets.size(); ++i) {
    // Removing the key after it has done its work resets nothing.
    std::string& reset = resets_[zone].at(i);
    if (reset.empty()) reset = saved.resets.at(i);
    is_reset |= reset != saved.resets.at(i);
  }
  if (is_reset) return save(zone, counter);
  const double gap = seconds_from(saved.time, now_);
  const bool is_recent = std::abs(gap) <= StepState::max_gap_seconds;
  for (Occupant& each : saved.occupants) {
    each.seconds_inside = is_recent ? each.seconds_inside + std::max(gap, 0.0) : 0;
    each.dwelling &= is_recent;
  }
  counter.restore(zone, saved);
}

void CountKeeper::save_changes(const Frame& frame, std::span<const Event> events,
                               const ZoneCounter& counter) {
  if (!state_.is_kept()) return;
  last_frame_ = std::chrono::steady_clock::now();
  StepState::Texts texts;
  for (std::size_t i = 0; i < counter.zones().size(); ++i) {
    const std::string& name = counter.zones()[i].name;
    if (std::ranges::count(events, name, &Event::label) > 0) texts[name] = text_of(i, counter);
  }
  state_.save_with_events(std::move(texts), frame, "dwell");
  for (const Zone& zone : counter.zones()) state_.repeat_events(frame, "dwell", zone.name);
  if (std::abs(seconds_from(stays_saved_at_, now_)) >= StepState::refresh_seconds) save_stays(counter);
}

void CountKeeper::finish(const ZoneCounter& counter) {
  // A stuck pipeline is abandoned after longer than this. If it ends later, its successor has newer counts.
  if (std::chrono::steady_clock::now() - last_frame_ < std::chrono::seconds(20)) save_stays(counter);
}

void CountKeeper::save_stays(const ZoneCounter& counter) {
  stays_saved_at_ = now_;
  for (std::size_t i = 0; state_.is_kept() && i < counter.zones().size(); ++i) {
    if (!counter.occupants(i).empty()) save(i, counter);
  }
}

void CountKeeper::save(std::size_t zone, const ZoneCounter& counter) {
  state_.save(counter.zones()[zone].name, text_of(zone, counter));
}

std::string CountKeeper::text_of(std::size_t zone, const ZoneCounter& counter) const {
  const Zone& counted = counter.zones()[zone];
  return SavedZone{counted.kind, resets_[zone], now_, counted.counts, counter.occupants(zone)}.text();
}

}  // namespace ocellus
