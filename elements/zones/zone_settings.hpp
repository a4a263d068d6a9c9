// The areas and lines of ocelluszones, as they are written.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "models/support/yaml.hpp"
#include "ocellus/results.hpp"

namespace ocellus {

/// A zone and its own keys. One that is not set is the element's.
struct ZoneSettings {
  /// In the source's normalised coordinates.
  Zone zone;
  /// Empty for all.
  std::optional<Labels> classes;
  std::optional<double> dwell_time;
  /// The saved counts start from 0 whenever this gets a new value.
  std::string reset;
};

/// Reads a map whose values are lists of points, or maps with the key `points`.
std::vector<ZoneSettings> read_zone_settings(const Yaml& map, Zone::Kind kind);

}  // namespace ocellus
