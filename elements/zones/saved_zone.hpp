// What outlasts the process of one zone, and its text in the state folder.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "ocellus/results.hpp"

namespace ocellus {

/// An object that is inside an area.
struct Occupant {
  /// The class as which it was counted in.
  std::string label;
  /// In normalised coordinates.
  Point position;
  double seconds_inside = 0;
  /// True once the dwell event has been reported.
  bool dwelling = false;
  /// The event to report if it is not found again after an outage. It is not saved.
  std::optional<Event> exit;
};

struct SavedZone {
  /// The element's `reset` and the zone's own.
  using Resets = std::array<std::string, 2>;

  Zone::Kind kind = Zone::Kind::area;
  Resets resets;
  /// The capture time of the last frame that it covers.
  std::int64_t time = 0;
  std::map<std::string, Zone::Count> counts;
  std::vector<Occupant> occupants;

  /// Throws if the text is damaged.
  static SavedZone parse(const std::string& text);
  std::string text() const;
};

}  // namespace ocellus
