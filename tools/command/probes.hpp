// Tries the connections of sources, brokers and webhooks, for `ocellus check --connect` and `ocellus init`.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "elements/base/element.hpp"
#include "pipeline/config/config.hpp"
#include "tools/command/command.hpp"

namespace ocellus::command {

/// One connection to try, and what came of it.
struct Probe {
  /// What the report calls it.
  std::string name;
  /// The element that connects, without its prefix "ocellus", and its properties.
  std::string element;
  PropertyValues properties;

  /// Neither is set if there is nothing to connect to. The error has no password in it.
  std::optional<Answer> answer;
  std::string error;
};

inline constexpr double default_probe_seconds = 10;
Argument probe_timeout_argument(double& seconds);

/// Runs many probes at a time, and gives each that many seconds.
void run_probes(std::vector<Probe>& probes, double seconds);
/// Probes everything that the site connects to, and prints a line for each.
ExitStatus report_connections(const pipeline::Config& config, double seconds);

}  // namespace ocellus::command
