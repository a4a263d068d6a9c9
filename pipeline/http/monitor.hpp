// Metrics, health and a web page with live pictures, over HTTP. docs/monitoring.md lists the routes.
#pragma once

#include <memory>

#include "pipeline/config/config.hpp"
#include "pipeline/http/metrics_collector.hpp"

namespace ocellus::pipeline {

using WatchedSources = std::vector<std::shared_ptr<WatchedSource>>;

/// The HTTP server. It is read-only: no route changes a stream. Thread-safe.
class Monitor {
 public:
  Monitor() = default;
  Monitor(const Monitor&) = delete;
  Monitor& operator=(const Monitor&) = delete;
  virtual ~Monitor() = default;

  /// A line for the log that gives the server's URL, and says if /picture is disabled.
  virtual std::string description() const = 0;
  /// Call this whenever a configuration is applied. `file` is its pipeline file.
  virtual void configure(const Config& config, const std::filesystem::path& file) = 0;
  /// Call this several times a second: /healthz fails when these calls stop. `draining` means that the
  /// process is shutting down, and makes /readyz fail.
  virtual void update(WatchedSources sources, bool draining) = 0;
};

/// Listens at HOST:PORT, where port 0 is any free one. Pictures and events require the token if there is one,
/// and are otherwise served only on loopback. Throws an Error if the address cannot be bound.
std::unique_ptr<Monitor> start_monitor(const std::string& address, const std::string& token,
                                       MetricsRegistry& registry);

}  // namespace ocellus::pipeline
