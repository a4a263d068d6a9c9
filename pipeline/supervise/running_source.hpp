#pragma once

#include <atomic>
#include <stop_token>

#include "elements/base/reconnection.hpp"
#include "pipeline/outputs/frame_tap.hpp"
#include "pipeline/supervise/status_tracker.hpp"

namespace ocellus::pipeline {

/// One run of one source, in a GstPipeline of its own. A failure ends it, with its outputs finished as far as
/// they got.
class RunningSource {
 public:
  /// What one run leaves to the next.
  struct Shared {
    const Hooks& hooks;
    const Reconnection reconnection;
    Record record;
    PictureTap tap;
    std::atomic<std::int64_t> decoded_frames = 0;
  };

  struct Outcome {
    /// Empty if all went well.
    std::string problem;
    /// And not that of a step or an output.
    bool is_sources_fault = false;
    /// There is a problem, and the source is live, so another run is worth a try.
    bool may_recover = false;
    /// For how long it gave frames.
    std::chrono::duration<double> lasted{};
  };

  RunningSource(Source source, Shared& shared) : source_(std::move(source)), shared_(shared) {}

  /// Returns at the end. On a stop it takes no more frames, and those under way still reach the outputs.
  Outcome run(const std::stop_token& stop);

 private:
  using Clock = Record::Clock;

  void build();
  void announce(GstPad* analysed) const;
  void play(const std::stop_token& stop);
  void on_message(GstMessage* word);
  void on_error(GstMessage* error);
  void on_end_of_stream();
  void on_segment_closed(GstMessage* word) const;
  void follow_frames();
  /// Fails for the likeliest cause, if there is one: a truncated file, the complaint, or a lack of frames.
  void check_source(const std::string& complaint);
  void note_failure(const std::string& problem, bool is_sources_fault);
  /// Ends the input of the named element, and waits for that to reach the outputs.
  void drain_from(const char* element);
  void finish();
  /// The output whose last element posted it, or null.
  const Output* output_of(GstMessage* word) const;
  bool is_live() const;
  static GstPadProbeReturn on_analysed(GstPad* pad, GstPadProbeInfo* info, gpointer run);
  static GstPadProbeReturn end_if_empty(GstPad* pad, GstPadProbeInfo* info, gpointer run);

  Source source_;
  Shared& shared_;
  const std::int64_t first_frame_ = shared_.decoded_frames;
  Ref<GstElement> pipeline_;
  Ref<GstElement> reader_;
  Ref<GstPad> decoded_;
  Outcome outcome_;
  bool has_live_element_ = false;
  bool has_duration_ = false;
  /// The record has been told that it runs again, or will be by ocellussrc.
  bool has_returned_ = false;
  bool stopped_ = false;
  bool draining_ = false;
  bool ended_ = false;
  /// Written by the streaming thread.
  std::atomic<std::int64_t> frames_ = 0;
  std::int64_t frames_seen_ = 0;
  std::optional<Clock::time_point> first_progress_;
  /// When a frame last came, or the run or its drain began.
  Clock::time_point last_progress_;
};

}  // namespace ocellus::pipeline
