#include "elements/audio/event_merger.hpp"

#include <algorithm>
#include <limits>

namespace ocellus {
namespace {

/// A sound that never stops is still reported, in pieces of this length.
constexpr std::int64_t max_duration = 60'000'000'000;

}  // namespace

void Episodes::hear(std::int64_t start, std::int64_t end, const std::vector<Attribute>& heard,
                    std::vector<Event>& events) {
  // The sound itself may have had a gap. Timestamps jitter, so that takes a whole window at least.
  close_those_ended_by(start - std::max(min_gap_, end - start) - 1, events);
  for (const Attribute& sound : heard) {
    if (sound.label.empty()) continue;
    Event& event = open_.try_emplace(sound.label, Event{"sound", sound.label, {}, start}).first->second;
    event.confidence = std::max(event.confidence, sound.confidence);
    event.end = end;
  }
  close_those_ended_by(end - std::max<std::int64_t>(min_gap_, 1), events);
}

void Episodes::close(std::vector<Event>& events) {
  close_those_ended_by(std::numeric_limits<std::int64_t>::max(), events);
}

void Episodes::close_those_ended_by(std::int64_t time, std::vector<Event>& events) {
  std::erase_if(open_, [&](const auto& entry) {
    const Event& event = entry.second;
    if (event.end > time && event.end - event.start < std::max(max_duration, min_duration_)) return false;
    if (event.end - event.start >= min_duration_) events.push_back(event);
    return true;
  });
}

}  // namespace ocellus
