#pragma once

#include <map>

#include "ocellus/results.hpp"

namespace ocellus {

/// Joins the windows in which a class was heard into events.
class Episodes {
 public:
  /// In nanoseconds: an event outlasts pauses shorter than `min_gap`, and one shorter than `min_duration` is
  /// dropped.
  Episodes(std::int64_t min_gap, std::int64_t min_duration)
      : min_gap_(min_gap), min_duration_(min_duration) {}

  /// Takes the next window, and appends the events that it shows to be over.
  void hear(std::int64_t start, std::int64_t end, const std::vector<Attribute>& heard,
            std::vector<Event>& events);
  /// Appends those that are still going on.
  void close(std::vector<Event>& events);

 private:
  void close_those_ended_by(std::int64_t time, std::vector<Event>& events);

  std::int64_t min_gap_;
  std::int64_t min_duration_;
  std::map<std::string, Event> open_;
};

}  // namespace ocellus
