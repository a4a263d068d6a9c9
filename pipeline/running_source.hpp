#pragma once

#include <atomic>
#include <chrono>
#include <optional>

#include "elements/base/refs.hpp"
#include "pipeline/config.hpp"

namespace ocellus::pipeline {

struct SourceStatus {
  std::string name;
  bool ended = false;
  /// Why it failed; empty if it has not.
  std::string error;
  /// Frames, or buffers of sound, that have been through the steps.
  std::int64_t frames = 0;
  /// How much of the source they cover, and its length if it has one, in seconds.
  double position = 0;
  std::optional<double> duration;
  /// Seconds from its start until now, or until its end.
  double elapsed = 0;
};

/// Gets each warning and error, with its stream's name in front and no password in it.
using Log = std::function<void(const std::string& line)>;

/// One run of one source, in a GstPipeline of its own. It is driven from one thread, and never throws: a
/// failure ends it, with its outputs finished as far as they got.
class RunningSource {
 public:
  RunningSource(Source source, Log log);
  ~RunningSource();
  RunningSource(const RunningSource&) = delete;
  RunningSource& operator=(const RunningSource&) = delete;

  /// Readable when service() has something to do; -1 after the end.
  int descriptor() const;
  /// Acts on the pipeline's messages and on deadlines.
  void service();
  /// Takes no more frames. Those under way still reach the outputs, and then the stream ends.
  void stop();
  bool ended() const { return pipeline_ == nullptr; }
  SourceStatus status() const;

 private:
  using Clock = std::chrono::steady_clock;

  void start();
  void on_error(GstMessage* error);
  /// Fails for the likeliest cause, if there is one: a truncated file, the complaint, or a lack of frames.
  void check_source(const std::string& complaint);
  void note_failure(const std::string& problem);
  /// Ends the input of the named element, and waits for that to reach the outputs.
  void drain_from(const char* element);
  void renew_deadline();
  void end();
  static GstPadProbeReturn on_analysed(GstPad* pad, GstPadProbeInfo* info, gpointer stream);

  Source source_;
  Log log_;
  Ref<GstElement> pipeline_;
  std::string error_;
  bool stopped_ = false;
  Clock::time_point started_ = Clock::now();
  Clock::time_point ended_;
  /// While draining: when to give up, unless the frame count has moved on from `frames_at_deadline_`.
  std::optional<Clock::time_point> deadline_;
  std::int64_t frames_at_deadline_ = 0;
  /// Written by the streaming thread.
  std::atomic<std::int64_t> frames_ = 0;
  std::atomic<std::int64_t> position_ = 0;
};

}  // namespace ocellus::pipeline
