#pragma once

#include <atomic>
#include <mutex>

#include "pipeline/build/pipeline_parts.hpp"
#include "pipeline/outputs/source_outputs.hpp"
#include "pipeline/supervise/status_tracker.hpp"

namespace ocellus::pipeline {

/// The pad probes that count a run's frames and hand them to its outputs. The probes share ownership, so they
/// stay valid in a pipeline that is left behind because a step is stuck.
class FrameProbes : public std::enable_shared_from_this<FrameProbes> {
 public:
  FrameProbes(SourceStatusTracker& status, const SourceOutputs& outputs, std::int64_t first_frame)
      : status_(status), outputs_(outputs), first_frame_(first_frame), next_to_leave_(first_frame) {}

  /// With `counts_gaps`, buffers are numbered by their offsets, and a missing number is a dropped frame.
  void attach_counters(const PipelineParts& parts, bool counts_gaps);
  void attach_outputs(const PipelineParts& parts);
  /// Once this returns, the probes use neither the status nor the outputs. Close the outputs first.
  void detach();

  /// Frames that have entered the steps, and that have left them.
  std::int64_t decoded() const { return decoded_; }
  std::int64_t analysed() const { return analysed_; }
  /// Frames that were dropped before the steps, as `counts_gaps` finds them.
  std::int64_t gaps() const { return gaps_; }
  /// The frames that entered after the last one that has left. Earlier ones were left out on purpose, as by
  /// videorate, or have been counted as skipped.
  std::int64_t inside_steps() const;

 private:
  /// `on_data` takes a pad, and a buffer or a downstream event.
  template <auto on_data, class Data = GstBuffer>
  void watch(GstPad* pad);
  void on_decoded(GstPad* pad, GstBuffer* buffer);
  void on_analysed(GstPad* pad, GstBuffer* buffer);
  void hand_off(GstPad* pad, GstBuffer* buffer);
  void hand_off_event(GstPad* pad, GstEvent* event);

  SourceStatusTracker& status_;
  const SourceOutputs& outputs_;
  const std::int64_t first_frame_;
  /// The frame number after that of the last frame that has left the steps.
  std::atomic<std::int64_t> next_to_leave_;
  bool counts_gaps_ = false;
  std::atomic<std::int64_t> decoded_ = 0;
  std::atomic<std::int64_t> analysed_ = 0;
  std::atomic<std::int64_t> gaps_ = 0;
  std::mutex mutex_;
  bool is_detached_ = false;
};

}  // namespace ocellus::pipeline
