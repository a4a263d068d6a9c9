// Replaces monitor.cpp in a build without the HTTP libraries.
#include "pipeline/http/monitor.hpp"
#include "runtime/core/check.hpp"

namespace ocellus::pipeline {

std::unique_ptr<Monitor> start_monitor(const std::string& /*address*/, const std::string& /*token*/,
                                       MetricsRegistry& /*registry*/) {
  unsupported(
      "this build has no HTTP server: install libcpp-httplib-dev and prometheus-cpp-dev, and build with "
      "-Dhttp=enabled");
}

}  // namespace ocellus::pipeline
