// The rules of ocellusalerts, as they are written.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "elements/alerts/schedule.hpp"
#include "models/support/yaml.hpp"
#include "ocellus/results.hpp"

namespace ocellus {

struct Rule {
  std::string name;
  /// The name of an area or a line.
  std::string zone;
  /// Empty for all that the zone counts.
  Labels classes;
  /// For a line: "in", "out", or empty for both.
  std::string direction;
  /// For an area: the key `for`. With `at_least`, it is how long that many objects must be there. Without,
  /// it is how long one object must stay.
  std::optional<double> seconds;
  std::optional<std::int64_t> at_least;
  std::optional<Schedule> schedule;
  /// The least time between two alerts, in seconds.
  double cooldown = 0;

  bool has_class(const std::string& label) const;
};

/// Reads a map from names to rules.
std::vector<Rule> read_rules(const Yaml& map);

}  // namespace ocellus
