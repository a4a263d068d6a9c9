// The state of the sources, for Prometheus and for the page.
#pragma once

#include "pipeline/http/metrics_collector.hpp"

namespace ocellus::pipeline {

struct SourceReport {
  SourceStatus status;
  SourceMetrics metrics;
};

/// The body of /metrics, in Prometheus's text format, including the brokers' counters. docs/monitoring.md
/// lists the metrics.
std::string metrics_text(const std::vector<SourceReport>& sources);
/// The body of /status. Error texts contain cameras' addresses, so they appear only with `with_errors`.
std::string status_json(const std::vector<SourceReport>& sources, bool with_errors);

}  // namespace ocellus::pipeline
