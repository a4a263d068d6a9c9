#pragma once

#include <thread>

#include "pipeline/supervise/running_source.hpp"

namespace ocellus::pipeline {

/// A source from its start to its end, over as many runs as that takes, in a thread of its own.
class SupervisedSource final : public WatchedSource {
 public:
  /// It starts when those in `earlier` are over. With `is_restart` it takes the place of one of its name.
  SupervisedSource(Source source, Hooks hooks, std::vector<std::shared_ptr<SupervisedSource>> earlier,
                   bool is_restart);

  SourceStatus status() const override { return shared_.status.status(); }
  Ref<GstSample> next_frame(std::chrono::milliseconds patience) override {
    return shared_.tap.next(patience);
  }

  const Source& source() const { return source_; }
  /// Lets it drain, without waiting for that.
  void stop() { thread_.request_stop(); }
  /// Returns whether it is over by then.
  bool wait_until(SourceStatusTracker::Clock::time_point time) const {
    return shared_.status.wait_until(time);
  }
  void wait() const;

 private:
  /// Returns why it failed, if it did.
  std::string keep_running(const std::stop_token& stop, bool is_restart);

  const Source source_;
  const Hooks hooks_;
  RunningSource::Shared shared_;
  std::jthread thread_;
};

}  // namespace ocellus::pipeline
