// Metrics, health and a live page over HTTP. docs/monitoring.md lists the routes.
#pragma once

#include <memory>

#include "pipeline/http/meter.hpp"

namespace ocellus::pipeline {

using WatchedSources = std::vector<std::shared_ptr<WatchedSource>>;

/// Only looks on: nothing that it serves changes a stream. Any thread may use it.
class Monitor {
 public:
  Monitor() = default;
  Monitor(const Monitor&) = delete;
  Monitor& operator=(const Monitor&) = delete;
  virtual ~Monitor() = default;

  /// Where it listens, and what it withholds there.
  virtual std::string description() const = 0;
  /// Several times a second: /healthz fails when these calls stop.
  virtual void update(WatchedSources sources, bool draining) = 0;
};

/// Listens at HOST:PORT, where port 0 is any free one. Pictures need the token if there is one, and without
/// one they are served only on loopback. An address that cannot be had is an error.
std::unique_ptr<Monitor> start_monitor(const std::string& address, const std::string& token, Meters& meters);

}  // namespace ocellus::pipeline
