#include "pipeline/http/reports.hpp"

#include <prometheus/metric_family.h>
#include <prometheus/text_serializer.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "elements/support/delivery/broker_stats.hpp"
#include "models/support/text.hpp"

namespace ocellus::pipeline {
namespace {

using Json = nlohmann::json;
using MetricLabels = std::vector<prometheus::ClientMetric::Label>;
using prometheus::MetricType;

constexpr std::array state_names{"starting", "running", "reconnecting", "ended", "failed"};
constexpr std::array output_state_names{"starting", "running", "retrying", "stuck", "ended", "failed"};

/// Builds the Prometheus metric families of one scrape. The counters themselves are kept elsewhere.
class Families {
 public:
  void count(const char* name, const char* help, const MetricLabels& labels, auto value) {
    add(name, help, MetricType::Counter, labels).counter.value = static_cast<double>(value);
  }

  void gauge(const char* name, const char* help, const MetricLabels& labels, auto value) {
    add(name, help, MetricType::Gauge, labels).gauge.value = static_cast<double>(value);
  }

  void histogram(const char* name, const char* help, const MetricLabels& labels,
                 const LatencyHistogram& latencies) {
    auto& histogram = add(name, help, MetricType::Histogram, labels).histogram;
    histogram.sample_sum = latencies.seconds;
    for (std::size_t i = 0; i < latencies.counts.size(); ++i) {
      histogram.sample_count += latencies.counts[i];
      histogram.bucket.push_back({histogram.sample_count, i < LatencyHistogram::bounds.size()
                                                              ? LatencyHistogram::bounds[i]
                                                              : HUGE_VAL});
    }
  }

  std::string text() const { return prometheus::TextSerializer().Serialize(families_); }

 private:
  prometheus::ClientMetric& add(const char* name, const char* help, MetricType type, MetricLabels labels) {
    // One label that is not UTF-8 would fail the whole scrape.
    for (auto& label : labels) label.value = Ref<gchar>(g_utf8_make_valid(label.value.c_str(), -1)).get();
    const std::string full_name = std::string("ocellus_") + name;
    auto family = std::ranges::find(families_, full_name, &prometheus::MetricFamily::name);
    if (family == families_.end()) family = families_.insert(family, {full_name, help, type});
    return family->metric.emplace_back(prometheus::ClientMetric{.label = std::move(labels)});
  }

  std::vector<prometheus::MetricFamily> families_;
};

void add_source(const SourceStatus& status, const SourceMetrics& metrics, Families& families) {
  const MetricLabels stream{{"stream", status.name}};
  for (std::size_t state = 0; state < state_names.size(); ++state) {
    families.gauge("source_state", "1 for the state that the source is in",
                   {stream[0], {"state", state_names[state]}},
                   state == static_cast<std::size_t>(status.state));
  }
  families.count("reconnects_total", "Attempts to open the source again", stream, status.reconnects);
  families.count("abandoned_connections_total", "Connections that did not close, and were left behind",
                 stream, status.abandoned_connections);
  families.count("frames_total", "Frames that have been through the steps", stream, status.frames);
  families.gauge("frames_per_second", "Frame rate over the last five seconds", stream,
                 metrics.frames_per_second);
  families.histogram("latency_seconds", "A frame's time from decoding to the end of the steps", stream,
                     metrics.latency);
}

void add_losses(const SourceStatus& status, const SourceMetrics& metrics, Families& families) {
  for (const auto& [where, count] : status.dropped) {
    families.count("dropped_frames_total", "Frames lost at the source, the decoder, the steps or an output",
                   {{"stream", status.name}, {"where", where}}, count);
  }
  // Export 0 before a step's first skipped frame, or Prometheus's rate() would miss the first increase.
  std::map<std::string, std::int64_t> skipped = status.skipped;
  for (const auto& [step, model] : metrics.models) skipped.try_emplace(step);
  for (const auto& [step, count] : skipped) {
    families.count("skipped_frames_total", "Frames that the model missed under overload",
                   {{"stream", status.name}, {"step", step}}, count);
  }
}

void add_outputs(const SourceStatus& status, Families& families) {
  for (const OutputStatus& output : status.outputs) {
    for (std::size_t state = 0; state < output_state_names.size(); ++state) {
      families.gauge("output_state", "1 for the state that the output is in",
                     {{"stream", status.name}, {"output", output.name}, {"state", output_state_names[state]}},
                     state == static_cast<std::size_t>(output.state));
    }
  }
}

void add_steps(const std::string& stream, const SourceMetrics& metrics, Families& families) {
  for (const auto& [name, latencies] : metrics.steps) {
    families.histogram("step_latency_seconds", "A frame's time in a step, waiting included",
                       {{"stream", stream}, {"step", name}}, latencies);
  }
  for (const auto& [name, model] : metrics.models) {
    const MetricLabels step{{"stream", stream}, {"step", name}};
    families.count("inferences_total", "Frames, tiles or objects that the model has run on", step,
                   model.inferences);
    families.gauge("batch_size_mean", "Mean size of the batches that the step ran in", step,
                   model.mean_batch);
    families.gauge("batch_size_max", "Size of the largest batch that the step ran in", step,
                   model.largest_batch);
    if (!model.computed_share) continue;
    families.gauge("computed_share",
                   "Share of the model that the inferences of the last five seconds computed", step,
                   *model.computed_share);
  }
}

void add_counts(const std::string& stream, const SourceMetrics& metrics, Families& families) {
  for (const auto& [event, count] : metrics.events) {
    families.count("events_total", "Events, by type and by zone or sound",
                   {{"stream", stream}, {"type", event.first}, {"label", event.second}}, count);
  }
  for (const auto& [name, zone] : metrics.zones) {
    for (const auto& [label, count] : zone.counts) {
      const MetricLabels labels{{"stream", stream}, {"zone", name}, {"class", label}};
      families.count("zone_in_total", "Entries to an area, or crossings of a line inward", labels, count.in);
      families.count("zone_out_total", "Exits from an area, or crossings of a line outward", labels,
                     count.out);
      if (zone.kind != Zone::Kind::area) continue;
      families.gauge("zone_occupancy", "Objects that are in an area now", labels, count.in - count.out);
    }
  }
}

void add_brokers(Families& families) {
  for (const auto& [name, deliveries] : all_broker_stats()) {
    const MetricLabels broker{{"broker", name}};
    families.gauge("broker_failing", "1 while the broker cannot be reached", broker, deliveries->failing > 0);
    families.gauge("messages_waiting", "Messages in the backlog or in flight", broker,
                   deliveries->waiting.load());
    families.count("messages_delivered_total", "Messages acknowledged by the broker", broker,
                   deliveries->delivered.load());
    families.count("messages_lost_total", "Messages dropped from a full backlog, or rejected", broker,
                   deliveries->lost.load());
  }
}

Json zone_status(const Zone& zone) {
  return {{"name", zone.name},
          {"area", zone.kind == Zone::Kind::area},
          {"in", zone.total().in},
          {"out", zone.total().out}};
}

}  // namespace

std::string metrics_text(const std::vector<SourceReport>& sources) {
  Families families;
  for (const auto& [status, metrics] : sources) {
    add_source(status, metrics, families);
    add_losses(status, metrics, families);
    add_outputs(status, families);
    add_steps(status.name, metrics, families);
    add_counts(status.name, metrics, families);
  }
  add_brokers(families);
  return families.text();
}

std::string describe_stuck_parts(const std::vector<SourceReport>& sources) {
  std::vector<std::string> lines;
  for (const auto& [status, metrics] : sources) {
    if (status.is_stuck) lines.push_back(status.name + ": the steps are stuck");
    for (const OutputStatus& output : status.outputs) {
      if (output.state == OutputStatus::State::stuck)
        lines.push_back(status.name + ": the output " + output.name + " is stuck");
    }
  }
  return join(lines, "\n");
}

std::string status_json(const std::vector<SourceReport>& sources, bool with_errors) {
  Json all = Json::array();
  for (const auto& [status, metrics] : sources) {
    Json zones = Json::array();
    for (const auto& [name, zone] : metrics.zones) zones.push_back(zone_status(zone));
    Json outputs = Json::array();
    for (const OutputStatus& output : status.outputs) {
      outputs.push_back({{"name", output.name},
                         {"state", output_state_names.at(static_cast<std::size_t>(output.state))},
                         {"error", with_errors ? output.error : ""}});
    }
    Json computed = Json::object();
    for (const auto& [step, model] : metrics.models) {
      if (model.computed_share) computed[step] = *model.computed_share;
    }
    all.push_back({{"name", status.name},
                   {"state", state_names.at(static_cast<std::size_t>(status.state))},
                   {"error", with_errors ? status.error : ""},
                   {"frames", status.frames},
                   {"reconnects", status.reconnects},
                   {"stuck", status.is_stuck},
                   {"dropped", status.dropped},
                   {"skipped", status.skipped},
                   {"outputs", std::move(outputs)},
                   {"fps", metrics.frames_per_second},
                   {"computed", std::move(computed)},
                   {"zones", std::move(zones)}});
  }
  return all.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace ocellus::pipeline
