// Frames for a monitor, taken where they have been redacted.
#pragma once

#include <condition_variable>
#include <mutex>

#include "elements/support/refs.hpp"

namespace ocellus::pipeline {

/// Any thread may use it.
class FrameTap {
 public:
  /// The tap must outlive the pad's pipeline.
  void attach(GstPad* pad);
  /// Null if no frame passes in time.
  Ref<GstSample> next(std::chrono::milliseconds patience);

 private:
  void offer(GstPad* pad, GstBuffer* frame);

  std::mutex mutex_;
  std::condition_variable offered_;
  int waiting_ = 0;
  /// Kept only while someone waits, so never an old one.
  Ref<GstSample> frame_;
};

}  // namespace ocellus::pipeline
