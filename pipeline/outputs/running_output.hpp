#pragma once

#include <gst/gst.h>

#include <chrono>
#include <filesystem>
#include <optional>

#include "ocellus/pipeline.hpp"
#include "pipeline/build/skip_counter.hpp"

namespace ocellus::pipeline {

/// One output of one run of a source. It writes in a thread of its own, so that its failure or its stall
/// costs nothing else.
class RunningOutput {
 public:
  using Clock = std::chrono::steady_clock;

  /// What has happened since the last poll.
  struct Report {
    OutputStatus status;
    /// Lines for the user.
    std::vector<std::string> messages;
    /// The frames that the output has lost, and those that its steps' models have skipped under overload.
    std::int64_t dropped = 0;
    Counts skipped;
    /// Set when a segment has been closed: the one that is open now, or an empty path.
    std::optional<std::filesystem::path> open_segment;
  };

  virtual ~RunningOutput() = default;

  /// For the streaming thread. A frame of a recording may wait for room; a live one never does.
  virtual void push(GstSample* sample, bool is_live) = 0;
  virtual void push_camera_event(GstEvent* /*event*/) {}
  /// Waits a moment for what has been pushed to be written. Once that has timed out, it does not wait again
  /// at once.
  virtual void wait_until_written() = 0;
  /// Takes no more frames. The thread writes those that it has, and finishes the output.
  virtual void close() = 0;
  /// Returns whether the output has ended or failed by then.
  virtual bool wait_until(Clock::time_point time) = 0;
  /// Fails the output if its thread has been blocked for too long, and leaves that thread behind.
  virtual void abandon_if_stuck() = 0;
  virtual Report poll() = 0;
};

}  // namespace ocellus::pipeline
