// The state of the sources, for Prometheus and for the page.
#pragma once

#include "pipeline/http/meter.hpp"

namespace ocellus::pipeline {

struct SourceReport {
  SourceStatus status;
  Reading reading;
};

/// In Prometheus's text format, with the brokers' counters. docs/monitoring.md lists the metrics.
std::string metrics_text(const std::vector<SourceReport>& sources);
/// Errors name cameras' addresses, so they are left out unless asked for.
std::string status_json(const std::vector<SourceReport>& sources, bool with_errors);

}  // namespace ocellus::pipeline
