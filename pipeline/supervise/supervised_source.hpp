#pragma once

#include <mutex>
#include <thread>

#include "pipeline/supervise/running_source.hpp"

namespace ocellus::pipeline {

/// Runs one source in its own thread, and restarts its pipeline after a recoverable failure.
class SupervisedSource final : public WatchedSource {
 public:
  /// The source stops the predecessor of its own name, and starts once all of `predecessors` have ended.
  /// `is_restart` means that it replaces a source of the same name.
  SupervisedSource(Source source, Hooks hooks, std::vector<std::shared_ptr<SupervisedSource>> predecessors,
                   bool is_restart);

  SourceStatus status() const override { return shared_.status.status(); }
  Ref<GstSample> next_frame(std::chrono::milliseconds timeout) override { return shared_.tap->next(timeout); }

  const Source& source() const { return source_; }
  /// Says that a source of the same name will follow it. Call this before it is stopped.
  void expect_successor() const { *shared_.is_replaced = true; }
  /// Asks the source to drain and stop. Does not block.
  void stop() { thread_.request_stop(); }
  /// The same, but a camera's connections and recorders go on until the successor takes their Handover.
  void stop_and_hand_over() {
    shared_.wants_handover = true;
    stop();
  }
  /// Waits for the source to end or fail. Returns false on a timeout.
  bool wait_until(SourceStatusTracker::Clock::time_point time) const {
    return shared_.status.wait_until(time);
  }
  void wait() const;

 private:
  void run(std::vector<std::shared_ptr<SupervisedSource>> predecessors, bool is_restart,
           const std::stop_token& stop);
  /// Takes over from a source of the same name that has ended.
  void continue_from(SupervisedSource& earlier);
  /// Returns the reason for the source's failure, or "" if it ended normally.
  std::string keep_running(const std::stop_token& stop, bool is_restart);
  RunningSource::Outcome run_once(const std::stop_token& stop, bool is_restart);

  const Source source_;
  const Hooks hooks_;
  RunningSource::Shared shared_;
  /// After two quick reloads, two successors may reach for the handover.
  std::mutex handover_mutex_;
  std::jthread thread_;
};

}  // namespace ocellus::pipeline
