#include "elements/audio/event_merger.hpp"

#include <algorithm>
#include <limits>

namespace ocellus {
namespace {

/// An event that never ends is still reported, in pieces of this many nanoseconds.
constexpr std::int64_t max_duration = 60'000'000'000;

}  // namespace

void EventMerger::add_window(std::int64_t start, std::int64_t end, const std::vector<Attribute>& classes,
                             std::vector<Event>& events) {
  // A gap in the audio stream also ends events. Timestamps jitter, so the gap must be longer than a window.
  close_events_ended_by(start - std::max(min_gap_, end - start) - 1, events);
  for (const Attribute& detected : classes) {
    if (detected.label.empty()) continue;
    Event& event = open_.try_emplace(detected.label, Event{"sound", detected.label, {}, start}).first->second;
    event.confidence = std::max(event.confidence, detected.confidence);
    event.end = end;
  }
  close_events_ended_by(end - std::max<std::int64_t>(min_gap_, 1), events);
}

void EventMerger::close_all(std::vector<Event>& events) {
  close_events_ended_by(std::numeric_limits<std::int64_t>::max(), events);
}

void EventMerger::close_events_ended_by(std::int64_t time, std::vector<Event>& events) {
  std::erase_if(open_, [&](const auto& entry) {
    const Event& event = entry.second;
    if (event.end > time && event.end - event.start < std::max(max_duration, min_duration_)) return false;
    if (event.end - event.start >= min_duration_) events.push_back(event);
    return true;
  });
}

}  // namespace ocellus
