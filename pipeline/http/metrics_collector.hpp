// Per-source metrics, collected with pad probes: frame rate, latency, model statistics, events and zones.
#pragma once

#include <deque>
#include <functional>
#include <mutex>
#include <optional>

#include "ocellus/results.hpp"
#include "pipeline/supervise/watch.hpp"

namespace ocellus::pipeline {

struct LatencyHistogram {
  static constexpr std::array bounds{0.001, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 10.0};
  /// Histogram buckets, not cumulative. The last one counts latencies above the highest bound.
  std::array<std::uint64_t, bounds.size() + 1> counts{};
  /// The sum of all latencies.
  double seconds = 0;

  void add(double latency);
};

/// The fraction of a full inference's work that the inferences of the last few seconds did, on average. It is
/// below 1 with incremental inference, which computes only the parts of a picture that have changed. It stays
/// as it is while the model does not run.
class RecentShare {
 public:
  using Clock = std::chrono::steady_clock;

  /// Takes the totals of an element's `stats` property. `computed` is the sum of the inferences' fractions.
  void update(std::uint64_t inferences, double computed, Clock::time_point now);
  std::optional<double> value() const;

 private:
  struct Totals {
    Clock::time_point time;
    std::uint64_t inferences = 0;
    double computed = 0;
  };

  /// The totals of the last few seconds, after one older entry that serves as the baseline.
  std::deque<Totals> totals_{Totals()};
};

struct ModelMetrics {
  std::uint64_t inferences = 0;
  double mean_batch = 0;
  int largest_batch = 0;
  /// The work of the latest inferences, as a share of what whole ones take. Empty before the first.
  std::optional<double> computed_share;
};

/// A snapshot of one source's metrics. Totals accumulate across restarts, and the other fields describe the
/// current pipeline.
struct SourceMetrics {
  double frames_per_second = 0;
  /// The time from decoding to the end of the steps.
  LatencyHistogram latency;
  /// These two are keyed by step name.
  std::map<std::string, LatencyHistogram> steps;
  std::map<std::string, ModelMetrics> models;
  /// Event counts, keyed by type and label.
  std::map<std::pair<std::string, std::string>, std::int64_t> events;
  /// Zones by name.
  std::map<std::string, Zone> zones;
  /// Whether a step has already drawn the results.
  bool is_drawn = false;
};

/// Collects one source's metrics. Each of its pad probes holds a reference to it. Thread-safe.
class MetricsCollector : public std::enable_shared_from_this<MetricsCollector> {
 public:
  void attach(const PipelineParts& parts);
  SourceMetrics read() const;

 private:
  using Clock = std::chrono::steady_clock;

  void time_between(GstPad* entry, GstPad* exit, LatencyHistogram& latencies);
  void attach_to_step(const std::string& name, GstElement* element);
  void note_frame(GstBuffer* buffer);

  mutable std::mutex mutex_;
  SourceMetrics metrics_;
  /// When the frames of the last few seconds left the steps.
  std::deque<Clock::time_point> recent_;
};

/// Holds a collector for each source, by name. Thread-safe.
class MetricsRegistry {
 public:
  /// Returns the source's collector, which is created on first use.
  std::shared_ptr<MetricsCollector> of(const std::string& source);
  /// Removes the collectors of unlisted sources. One that a pipeline uses is kept: its source is either still
  /// draining, or has just started and is not listed yet.
  void keep_only(const std::function<bool(const std::string& source)>& is_listed);

 private:
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<MetricsCollector>> collectors_;
};

}  // namespace ocellus::pipeline
