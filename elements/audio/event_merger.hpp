// Turns the classifications of consecutive audio windows into events with a start and an end.
#pragma once

#include <map>

#include "ocellus/results.hpp"

namespace ocellus {

/// Merges the windows in which a class was detected into one event.
class EventMerger {
 public:
  /// Both arguments are in nanoseconds. An event continues across pauses shorter than `min_gap`, and is
  /// dropped if it is shorter than `min_duration`.
  EventMerger(std::int64_t min_gap, std::int64_t min_duration)
      : min_gap_(min_gap), min_duration_(min_duration) {}

  /// Adds the classes detected in the next window, and appends the events that have now ended to `events`.
  void add_window(std::int64_t start, std::int64_t end, const std::vector<Attribute>& classes,
                  std::vector<Event>& events);
  /// Ends every open event, and appends it to `events`.
  void close_all(std::vector<Event>& events);

 private:
  void close_events_ended_by(std::int64_t time, std::vector<Event>& events);

  std::int64_t min_gap_;
  std::int64_t min_duration_;
  /// The events that have not ended yet, by class label.
  std::map<std::string, Event> open_;
};

}  // namespace ocellus
