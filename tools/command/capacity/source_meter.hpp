#pragma once

#include <condition_variable>
#include <mutex>

#include "pipeline/supervise/watch.hpp"
#include "tools/command/capacity/cpu_tracer.hpp"
#include "tools/command/capacity/report.hpp"

namespace ocellus::command {

/// Measures what one source costs between start() and stop(). It plays a recording at its own speed, as a
/// camera would send it, and holds it back before start() and at its end, so that neither starting nor
/// closing is measured. It must outlive the source's pipeline. Thread-safe.
class SourceMeter {
 public:
  SourceMeter(const pipeline::Source& source, const SourceAccounts& accounts)
      : source_(source), accounts_(accounts) {}

  void attach(const pipeline::PipelineParts& parts);
  /// Whether a second of frames has followed the first one that left the steps.
  bool is_warm() const;
  bool has_ended() const;

  /// Settle the CPU accounts before each of these two.
  void start(const SourceStatus& status);
  SourceCost stop(const SourceStatus& status);
  /// Lets a recording go on freely, so that its pipeline can be drained.
  void release();

 private:
  using Clock = std::chrono::steady_clock;

  struct ModelTotals {
    guint64 frames = 0;
    guint64 skipped = 0;
    guint64 inferences = 0;
    double computed = 0;
  };

  /// Everything that grows while the source runs.
  struct Totals {
    std::int64_t frames = 0;
    std::chrono::nanoseconds position{};
    SourceStatus status;
    std::chrono::nanoseconds reading{};
    std::vector<std::chrono::nanoseconds> steps;
    std::vector<std::chrono::nanoseconds> outputs;
    std::vector<ModelTotals> models;
  };

  void on_decoded(GstBuffer* buffer);
  void on_analysed(GstPadProbeInfo* info);
  bool is_warm_locked() const;
  Totals totals_locked(const SourceStatus& status) const;
  std::string problem_locked(const Totals& last) const;
  void add_steps(const Totals& last, SourceCost& cost) const;
  void add_outputs(const Totals& last, SourceCost& cost) const;

  const pipeline::Source& source_;
  const SourceAccounts& accounts_;

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  /// The element of each step that runs a model, and null for the others.
  std::vector<Ref<GstElement>> models_;
  /// The frames that have entered the steps, and the time from the first of them to the latest.
  std::int64_t frames_ = 0;
  std::chrono::nanoseconds position_{};
  GstClockTime latest_timestamp_ = GST_CLOCK_TIME_NONE;
  /// The position when the first frame left the steps.
  std::optional<std::chrono::nanoseconds> first_analysed_;
  /// When a recording's position 0 was due.
  Clock::time_point origin_;
  std::optional<Totals> first_;
  bool was_warm_ = false;
  bool has_ended_ = false;
  bool is_released_ = false;
};

}  // namespace ocellus::command
