#pragma once

#include <atomic>
#include <stop_token>

#include "pipeline/build/source_pipeline.hpp"
#include "pipeline/supervise/carried_state.hpp"
#include "pipeline/supervise/frame_probes.hpp"
#include "pipeline/supervise/handover.hpp"
#include "pipeline/supervise/outage.hpp"

namespace ocellus::pipeline {

/// One run of one source: starts its pipeline, handles the bus, keeps the status up to date, and at the end
/// drains the steps and the outputs. The pipeline's reader, ocellussrc, reconnects and the outputs retry by
/// themselves, so only the end of a recording, a stop or a failed step ends a run.
class RunningSource {
 public:
  /// The state that lasts over all runs of a source.
  struct Shared {
    const Hooks& hooks;
    SourceStatusTracker status;
    std::shared_ptr<FrameTap> tap = std::make_shared<FrameTap>();
    std::shared_ptr<Outage> outage = std::make_shared<Outage>();
    /// The number of the next run's first frame.
    std::int64_t next_frame = 0;
    /// What the source before this one has left, until this one records; and what this one leaves.
    std::unique_ptr<Handover> handover;
    /// Set before the stop request, if the successor can take a handover.
    std::atomic<bool> wants_handover = false;
    CarriedState carried;
    ReplacementFlag is_replaced = std::make_shared<std::atomic<bool>>(false);
  };

  struct Outcome {
    /// Why the run failed; empty if it did not.
    std::string problem;
    /// A step of a live source failed, so another run is worth trying.
    bool may_recover = false;
    /// The time from the first frame to the last.
    std::chrono::duration<double> lasted{};
  };

  RunningSource(const Source& source, bool is_restart, Shared& shared)
      : source_(source), is_restart_(is_restart), shared_(shared) {}

  /// Blocks until the run is over. After a stop request no new frame enters the steps, and those that are in
  /// them still reach the outputs.
  Outcome run(const std::stop_token& stop);

 private:
  using Clock = SourceStatusTracker::Clock;

  void build();
  void play(const std::stop_token& stop);
  void on_message(GstMessage* message);
  void on_error(GstMessage* error);
  /// How much a count in ocellussrc's `stats` has grown since the last call.
  std::int64_t growth_of(const char* statistic);
  /// Brings the status up to date, and acts on deadlines.
  void poll_steps();
  void on_new_frames();
  /// Returns whether the outputs still have a use for frames.
  bool poll_outputs();
  void hand_over();
  /// Sends EOS into the steps. The pipeline has ended when that has passed them.
  void drain();
  void stop_pipeline();
  void finish_outputs(const std::stop_token& stop);
  /// Keeps the first problem that is not empty.
  void note_failure(const std::string& problem);
  bool is_live() const;

  const Source& source_;
  const bool is_restart_;
  Shared& shared_;
  std::optional<SourceOutputs> outputs_;
  std::shared_ptr<FrameProbes> probes_;
  std::unique_ptr<SourcePipeline> pipeline_;
  SkipCounter skips_;
  Outcome outcome_;
  std::string output_failure_;

  bool has_duration_ = false;
  /// Recovery has been reported, or ocellussrc will report it.
  bool has_recovered_ = false;
  /// True if the run is being ended early: on request, or because its outputs take no more frames.
  bool stopped_ = false;
  bool has_handed_over_ = false;
  bool draining_ = false;
  bool ended_ = false;
  /// EOS has passed the steps, so no frame is left in them.
  bool has_drained_ = false;
  bool has_stuck_step_ = false;
  std::int64_t frames_seen_ = 0;
  std::int64_t gaps_seen_ = 0;
  std::map<std::string, guint64> statistics_seen_;
  std::optional<Clock::time_point> first_progress_;
  /// When a frame last left the steps, or when the run or its drain began.
  Clock::time_point last_progress_;
  /// When the first frame since then was dropped or skipped.
  std::optional<Clock::time_point> losing_since_;
};

}  // namespace ocellus::pipeline
