#pragma once

#include <condition_variable>
#include <mutex>

#include "elements/support/refs.hpp"
#include "pipeline/config/config.hpp"

namespace ocellus::pipeline {

/// Feeds the frames that an application pushes into a source's appsrc. Thread-safe.
class PushSource {
 public:
  explicit PushSource(const Source& source)
      : is_live_(source.push == Push::live), is_audio_(source.is_audio()) {}

  /// push() blocks until this has been called. This object must outlive the appsrc's streaming thread.
  void attach(GstElement* appsrc);
  /// Returns false if the source has been closed.
  bool push(GstSample* sample);
  /// Returns false if push() would still block after that time.
  bool wait_for_room(std::chrono::milliseconds time);
  /// Sends EOS after the frames that have been pushed.
  void end();
  /// Wakes blocked callers of push(), and rejects further frames. With a `failure`, push() throws an Error.
  void close(const std::string& failure = {});

 private:
  bool would_not_block() const;
  /// Returns a shallow copy of the sample, in a segment that continues the running time of earlier frames.
  Ref<GstSample> retimed_copy(GstSample* sample);
  void on_frame_dequeued();

  const bool is_live_;
  const bool is_audio_;
  std::mutex mutex_;
  std::condition_variable changed_;
  Ref<GstElement> appsrc_;
  /// The frames that wait in the appsrc. They are not counted for a live source, whose appsrc drops frames.
  int queued_ = 0;
  bool is_ended_ = false;
  bool is_closed_ = false;
  std::string failure_;
  std::optional<GstSegment> segment_;
  /// The timestamp of the last frame that had one.
  GstClockTime latest_ = 0;
  guint64 pushed_ = 0;
};

}  // namespace ocellus::pipeline
