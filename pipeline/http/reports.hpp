// The state of the sources, for Prometheus and for the monitor's web page.
#pragma once

#include "pipeline/http/metrics_collector.hpp"

namespace ocellus::pipeline {

struct SourceReport {
  SourceStatus status;
  SourceMetrics metrics;
};

/// The body of /metrics, in Prometheus's text format, including the counters of MQTT and Kafka brokers.
/// docs/monitoring.md lists the metrics.
std::string metrics_text(const std::vector<SourceReport>& sources);
/// The body of /status. Error texts contain cameras' addresses, so they appear only with `with_errors`.
std::string status_json(const std::vector<SourceReport>& sources, bool with_errors);
/// A line for each source's steps or output that is stuck; empty if the process is healthy.
std::string describe_stuck_parts(const std::vector<SourceReport>& sources);

}  // namespace ocellus::pipeline
