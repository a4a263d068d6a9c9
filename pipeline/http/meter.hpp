// What pad probes find out about a source.
#pragma once

#include <deque>
#include <functional>
#include <mutex>

#include "ocellus/results.hpp"
#include "pipeline/supervise/watch.hpp"

namespace ocellus::pipeline {

struct Latencies {
  static constexpr std::array bounds{0.001, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 10.0};
  /// Up to each bound from the one before, and then beyond the last.
  std::array<std::uint64_t, bounds.size() + 1> counts{};
  double seconds = 0;

  void add(double latency);
};

struct ModelReading {
  std::uint64_t skipped = 0;
  std::uint64_t inferences = 0;
  double mean_batch = 0;
  int largest_batch = 0;
};

/// Totals go on over the source's restarts. The rest is of its present pipeline.
struct Reading {
  double frames_per_second = 0;
  /// From decoding to the end of the steps.
  Latencies latency;
  /// By step.
  std::map<std::string, Latencies> steps;
  std::map<std::string, ModelReading> models;
  /// By type and label.
  std::map<std::pair<std::string, std::string>, std::int64_t> events;
  /// By name, in normalised coordinates.
  std::map<std::string, Zone> zones;
  /// The name of the first zones step; empty if there is none.
  std::string zones_step;
  /// Whether a step has already drawn the results.
  bool is_drawn = false;
};

/// Any thread may use it. Its probes share its ownership.
class Meter : public std::enable_shared_from_this<Meter> {
 public:
  void attach(const PipelineParts& parts);
  Reading read() const;

 private:
  using Clock = std::chrono::steady_clock;

  void time_between(GstPad* entry, GstPad* exit, Latencies& latencies);
  void attach_to_step(const std::string& name, GstElement* element);
  void note_frame(GstBuffer* buffer);

  mutable std::mutex mutex_;
  Reading reading_;
  /// When the frames of the last few seconds left the steps.
  std::deque<Clock::time_point> recent_;
};

/// By the source's name. Any thread may use it.
class Meters {
 public:
  /// A new one if there is none.
  std::shared_ptr<Meter> of(const std::string& source);
  /// Forgets the other sources, unless they still have a pipeline, or already have one.
  void keep_only(const std::function<bool(const std::string& source)>& is_listed);

 private:
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<Meter>> meters_;
};

}  // namespace ocellus::pipeline
