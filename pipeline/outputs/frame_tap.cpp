#include "pipeline/outputs/frame_tap.hpp"

#include "elements/meta/stream.hpp"

namespace ocellus::pipeline {

void FrameTap::attach(GstPad* pad) {
  using Owner = std::shared_ptr<FrameTap>;
  const auto on_frame = [](GstPad* at, GstPadProbeInfo* info, gpointer owner) {
    (*static_cast<Owner*>(owner))->offer(at, GST_PAD_PROBE_INFO_BUFFER(info));
    return GST_PAD_PROBE_OK;
  };
  gst_pad_add_probe(pad, GST_PAD_PROBE_TYPE_BUFFER, on_frame, new Owner(shared_from_this()),
                    [](gpointer owner) { delete static_cast<Owner*>(owner); });
}

void FrameTap::offer(GstPad* pad, GstBuffer* frame) {
  const std::scoped_lock lock(mutex_);
  if (waiting_ == 0) return;
  frame_ = sample_at(pad, frame);
  offered_.notify_all();
}

Ref<GstSample> FrameTap::next(std::chrono::milliseconds timeout) {
  std::unique_lock lock(mutex_);
  ++waiting_;
  offered_.wait_for(lock, timeout, [&] { return frame_ != nullptr; });
  Ref<GstSample> frame(frame_ ? gst_sample_ref(frame_.get()) : nullptr);
  if (--waiting_ == 0) frame_.reset();
  return frame;
}

}  // namespace ocellus::pipeline
