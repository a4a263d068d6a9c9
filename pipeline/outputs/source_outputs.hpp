#pragma once

#include "elements/support/files/retention.hpp"
#include "pipeline/config/outputs.hpp"
#include "pipeline/outputs/output_writer.hpp"
#include "pipeline/outputs/resumed_backlogs.hpp"
#include "pipeline/outputs/running_output.hpp"
#include "pipeline/outputs/segments.hpp"

namespace ocellus::pipeline {

/// All the outputs of one run of a source. The streaming thread calls push(), and the source's own thread
/// calls the rest.
class SourceOutputs {
 public:
  /// What has happened since the last poll.
  struct Report {
    /// In the order of the source's outputs.
    std::vector<OutputStatus> statuses;
    std::vector<std::string> messages;
    /// Dropped frames by the output's name, and frames that a model skipped by the step's name.
    Counts dropped;
    Counts skipped;
    /// Why the first output that has failed for good did so; empty if none has.
    std::string failure;
    /// The source should stop: every output has failed, or a window has been closed.
    bool all_have_failed = false;
    bool window_has_closed = false;
    /// A `record` output has yet to get its first key frame.
    bool is_starting_to_record = false;
  };

  explicit SourceOutputs(OutputContext context);
  ~SourceOutputs();
  SourceOutputs(const SourceOutputs&) = delete;
  SourceOutputs& operator=(const SourceOutputs&) = delete;

  /// What the source's reader must give its compressed video to.
  PacketFeed& packets() const { return *context_->packets; }
  void push(GstSample* sample) const;
  /// Passes camera-down or camera-up to the outputs that take it. Other GStreamer events are ignored.
  void push_event(GstEvent* event) const;
  /// Also deletes the segments that have grown too old.
  Report poll();
  /// Returns the `record` outputs, which the functions below then leave running.
  std::vector<std::shared_ptr<RunningOutput>> release_recorders();
  /// Takes no more frames, and lets each output finish.
  void close() const;
  /// Returns whether every output has ended or failed within that time.
  bool wait_for(std::chrono::milliseconds time) const;
  void abandon_stuck_outputs() const;

 private:
  struct Entry {
    std::shared_ptr<RunningOutput> thread;
    SegmentRetention retention;
    const OutputKind* kind;
    bool was_stuck = false;
    bool is_released = false;
  };

  void hand_out(bool has_live_event, const std::function<void(const Output&, RunningOutput&)>& give) const;
  void poll_output(std::size_t number, Report& report);

  std::shared_ptr<const OutputContext> context_;
  ResumedBacklogs resumed_;
  std::vector<Entry> outputs_;
  /// These keep a camera's files within their limits while it is down, or while their output is failing.
  std::vector<Retention> retentions_;
};

}  // namespace ocellus::pipeline
