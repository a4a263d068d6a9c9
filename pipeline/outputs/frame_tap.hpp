// Takes frames from a pad on demand, for the HTTP monitor. The pad must be downstream of all redaction.
#pragma once

#include <condition_variable>
#include <mutex>

#include "elements/support/refs.hpp"

namespace ocellus::pipeline {

/// Thread-safe.
class FrameTap : public std::enable_shared_from_this<FrameTap> {
 public:
  /// The pad shares ownership of the tap.
  void attach(GstPad* pad);
  /// Waits for the next frame to pass the pad. Returns null on a timeout.
  Ref<GstSample> next(std::chrono::milliseconds timeout);

 private:
  void offer(GstPad* pad, GstBuffer* frame);

  std::mutex mutex_;
  std::condition_variable offered_;
  int waiting_ = 0;
  /// Set only while a caller waits in next(), so that a stale frame is never returned.
  Ref<GstSample> frame_;
};

}  // namespace ocellus::pipeline
