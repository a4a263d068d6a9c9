#pragma once

#include <condition_variable>
#include <mutex>

#include "pipeline/supervise/watch.hpp"
#include "tools/command/capacity/cpu_tracer.hpp"
#include "tools/command/capacity/report.hpp"

namespace ocellus::command {

/// Measures what one source costs between start() and stop(). It plays a media file in real time, as a
/// camera would send it, and holds it back before start() and at its end, so that neither starting nor
/// closing is measured. It must outlive the source's pipeline. Thread-safe.
class SourceMeter {
 public:
  SourceMeter(const pipeline::Source& source, const SourceAccounts& accounts)
      : source_(source), accounts_(accounts) {}

  void attach(const pipeline::PipelineParts& parts);
  /// Whether warm-up is over: 1 s of media has been decoded since the first frame left the steps.
  bool is_warm() const;
  bool has_ended() const;

  /// Call settle_cpu_accounts() before start() and before stop(), so that the CPU times are up to date.
  void start(const SourceStatus& status);
  SourceCost stop(const SourceStatus& status);
  /// Stops pacing and holding back a file, so that its pipeline can be drained.
  void release();

 private:
  using Clock = std::chrono::steady_clock;

  /// From an inference element's `stats` property.
  struct ModelTotals {
    guint64 frames = 0;
    guint64 skipped = 0;
    guint64 inferences = 0;
    double computed = 0;  ///< The work done, in units of one full inference.
  };

  /// A snapshot of the running counters. A cost is the difference between two snapshots.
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
  /// The clock time that corresponds to a file's position 0, for pacing it.
  Clock::time_point origin_;
  std::optional<Totals> first_;  ///< The snapshot at start().
  bool was_warm_ = false;        ///< is_warm() at start().
  bool has_ended_ = false;
  bool is_released_ = false;
};

}  // namespace ocellus::command
