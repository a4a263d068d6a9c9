#pragma once

#include <condition_variable>

#include "pipeline/supervise/supervisor.hpp"

namespace ocellus::pipeline {

/// What has become of a source over all its runs. It logs each change, and any thread may use it.
class SourceStatusTracker {
 public:
  using Clock = std::chrono::steady_clock;

  SourceStatusTracker(std::string name, const Hooks& hooks)
      : hooks_(hooks), status_{.name = std::move(name)} {}

  SourceStatus status() const;
  /// Returns whether it is over by then.
  bool wait_until(Clock::time_point time) const;

  void note_start();
  /// Counts a frame that has been through the steps, and ends at that many seconds.
  void note_frame(std::optional<double> position);
  void note_duration(double seconds);
  /// It will be opened again. A reason that is the same as the last is not logged.
  void note_loss(const std::string& reason);
  void note_recovery();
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
};

}  // namespace ocellus::pipeline
