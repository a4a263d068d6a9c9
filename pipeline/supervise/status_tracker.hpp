#pragma once

#include <condition_variable>
#include <set>

#include "pipeline/build/skip_counter.hpp"
#include "pipeline/supervise/supervisor.hpp"

namespace ocellus::pipeline {

/// Keeps a source's status across restarts, and logs each change of state. Thread-safe.
class SourceStatusTracker {
 public:
  using Clock = std::chrono::steady_clock;

  SourceStatusTracker(std::string name, const Hooks& hooks)
      : hooks_(hooks), status_{.name = std::move(name)} {}

  SourceStatus status() const;
  /// Waits for the source to end or fail. Returns false on a timeout.
  bool wait_until(Clock::time_point time) const;

  void note_start();
  /// Counts a frame that has left the steps. `position` is the stream time of its end, in seconds.
  void note_frame(std::optional<double> position);
  void note_duration(double seconds);
  /// Records that the source is reconnecting. A repeat of the last reason is not passed to Hooks::log.
  void note_reconnecting(const std::string& reason);
  void note_recovery();
  /// Adds dropped frames by place ("source", "decoder", "steps" or an output's name), and frames that a model
  /// skipped by step. The first loss at each place is reported.
  void note_losses(const Counts& dropped, const Counts& skipped);
  /// Counts connections to the camera that did not close in time, and were left behind.
  void note_abandoned(std::int64_t connections);
  /// Reports an output that has failed for good.
  void note_outputs(const std::vector<OutputStatus>& outputs);
  void note_stuck(bool is_stuck);
  /// `error` is empty if all went well.
  void note_end(const std::string& error);
  /// Passes a line to Hooks::log, with the source's name in front.
  void report(const std::string& text) const;

 private:
  const Hooks& hooks_;
  mutable std::mutex mutex_;
  mutable std::condition_variable ended_;
  SourceStatus status_;
  std::optional<Clock::time_point> started_;
  /// The errors of the outputs that have been reported as failed.
  std::set<std::string> reported_failures_;
};

}  // namespace ocellus::pipeline
