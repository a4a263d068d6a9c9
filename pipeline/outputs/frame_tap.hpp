// Frames for a monitor, taken where they have been redacted.
#pragma once

#include <condition_variable>
#include <mutex>

#include "elements/support/refs.hpp"
#include "pipeline/config/config.hpp"

namespace ocellus::pipeline {

/// The name of the element whose frames have passed every `redact` of the source; empty if those that go to
/// the outputs have. Outputs that redact differently get one more beside them, which does all that they do.
std::string make_redacted_branch(Source& source);

/// Any thread may use it.
class PictureTap {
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
