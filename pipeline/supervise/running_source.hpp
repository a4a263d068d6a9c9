#pragma once

#include <atomic>
#include <stop_token>

#include "elements/base/reconnection.hpp"
#include "pipeline/build/source_pipeline.hpp"
#include "pipeline/outputs/frame_tap.hpp"
#include "pipeline/supervise/status_tracker.hpp"

namespace ocellus::pipeline {

/// One run of one source: starts its pipeline, handles the bus, watches for frames, and drains it. A failure
/// ends the run, after the outputs have been finished as far as they got.
class RunningSource {
 public:
  /// The state that lasts over all runs of a source.
  struct Shared {
    const Hooks& hooks;
    const Reconnection reconnection;
    SourceStatusTracker status;
    FrameTap tap;
    std::atomic<std::int64_t> decoded_frames = 0;
  };

  struct Outcome {
    /// Why the run failed; empty if it did not.
    std::string problem;
    /// The source itself failed, rather than a step or an output.
    bool is_sources_fault = false;
    /// The run failed and the source is live, so another run is worth trying.
    bool may_recover = false;
    /// The time from the first frame to the last.
    std::chrono::duration<double> lasted{};
  };

  RunningSource(Source source, Shared& shared) : source_(std::move(source)), shared_(shared) {}

  /// Blocks until the run is over. After a stop request no new frame enters the steps, and those that are in
  /// them still reach the outputs.
  Outcome run(const std::stop_token& stop);

 private:
  using Clock = SourceStatusTracker::Clock;

  void build();
  void play(const std::stop_token& stop);
  void on_message(GstMessage* message);
  void on_error(GstMessage* error);
  void on_end_of_stream();
  void on_element_message(GstMessage* message) const;
  /// Notes new frames, or acts on a deadline if there are none.
  void check_progress();
  void on_new_frames();
  /// Keeps the first problem that is not empty.
  void note_failure(const std::string& problem, bool is_sources_fault);
  /// Sends EOS into the sink pad. The run ends when it has reached the outputs.
  void drain_from(GstPad* pad);
  bool is_live() const;
  static GstPadProbeReturn on_analysed(GstPad* pad, GstPadProbeInfo* info, gpointer run);
  static GstPadProbeReturn end_if_empty(GstPad* pad, GstPadProbeInfo* info, gpointer run);

  Source source_;
  Shared& shared_;
  const std::int64_t first_frame_ = shared_.decoded_frames;
  std::optional<SourcePipeline> pipeline_;
  Outcome outcome_;
  bool has_live_element_ = false;
  bool has_duration_ = false;
  /// Recovery has been reported, or ocellussrc will report it.
  bool has_recovered_ = false;
  bool stopped_ = false;
  bool draining_ = false;
  bool ended_ = false;
  /// Frames that have left the steps. The streaming thread counts them.
  std::atomic<std::int64_t> frames_ = 0;
  std::int64_t frames_seen_ = 0;
  std::optional<Clock::time_point> first_progress_;
  /// When a frame last arrived, or when the run or its drain began.
  Clock::time_point last_progress_;
};

}  // namespace ocellus::pipeline
