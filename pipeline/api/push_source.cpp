#include "pipeline/api/push_source.hpp"

#include <gst/app/gstappsrc.h>

#include <utility>

#include "elements/meta/stream.hpp"
#include "elements/support/video/mapped_frame.hpp"
#include "pipeline/build/chains.hpp"
#include "runtime/core/check.hpp"

namespace ocellus::pipeline {
namespace {

/// Rejects a bad sample in the caller's thread. In the streaming thread, it would fail the whole source.
void expect_raw_sample(GstSample* sample, bool is_audio) {
  check(
      sample != nullptr && gst_sample_get_buffer(sample) != nullptr && gst_sample_get_caps(sample) != nullptr,
      "expected a sample with a buffer and caps");
  GstBuffer* const buffer = gst_sample_get_buffer(sample);
  const GstCaps* const caps = gst_sample_get_caps(sample);
  const char* const wanted = is_audio ? "audio/x-raw" : "video/x-raw";
  GstVideoInfo info;
  if (!gst_caps_is_fixed(caps) || !gst_structure_has_name(gst_caps_get_structure(caps, 0), wanted) ||
      !gst_caps_features_contains(gst_caps_get_features(caps, 0), GST_CAPS_FEATURE_MEMORY_SYSTEM_MEMORY) ||
      (!is_audio && !gst_video_info_from_caps(&info, caps))) {
    fail("expected {} in memory that the CPU can map, found {}", wanted,
         Ref<gchar>(gst_caps_to_string(caps)).get());
  }
  if (is_audio) return;
  expect_frame_size(info.width, info.height);
  check(gst_buffer_get_video_meta(buffer) != nullptr || gst_buffer_get_size(buffer) >= info.size,
        "expected {} bytes for a {}x{} {} frame, found {}", info.size, info.width, info.height,
        GST_VIDEO_INFO_NAME(&info), gst_buffer_get_size(buffer));
}

}  // namespace

void PushSource::attach(GstElement* appsrc) {
  const auto on_buffer = [](GstPad* /*pad*/, GstPadProbeInfo* /*info*/, gpointer self) {
    static_cast<PushSource*>(self)->on_frame_dequeued();
    return GST_PAD_PROBE_OK;
  };
  const Ref<GstPad> pad(gst_element_get_static_pad(appsrc, "src"));
  if (!is_live_) gst_pad_add_probe(pad.get(), GST_PAD_PROBE_TYPE_BUFFER, on_buffer, this, nullptr);
  const std::scoped_lock lock(mutex_);
  if (is_closed_) return;
  appsrc_.reset(GST_ELEMENT(gst_object_ref(appsrc)));
  if (is_ended_) gst_app_src_end_of_stream(GST_APP_SRC(appsrc));
  changed_.notify_all();
}

bool PushSource::push(GstSample* sample) {
  expect_raw_sample(sample, is_audio_);
  // Block here rather than in appsrc, which would never wake the caller if its pipeline failed to start.
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return would_not_block(); });
  if (!is_closed_ && !is_ended_) {
    if (gst_app_src_push_sample(GST_APP_SRC(appsrc_.get()), retimed_copy(sample).get()) == GST_FLOW_OK) {
      queued_ += is_live_ ? 0 : 1;
      return true;
    }
    // The pipeline is shutting down. Wait for close(), which supplies the reason.
    changed_.wait(lock, [&] { return is_closed_; });
  }
  check(failure_.empty(), "it has failed: {}", failure_);
  check(!is_ended_, "it has been ended");
  return false;
}

bool PushSource::would_not_block() const {
  return is_closed_ || is_ended_ || (appsrc_ && queued_ < max_pushed_frames);
}

bool PushSource::wait_for_room(std::chrono::milliseconds time) {
  std::unique_lock lock(mutex_);
  return changed_.wait_for(lock, time, [&] { return would_not_block(); });
}

void PushSource::end() {
  const std::scoped_lock lock(mutex_);
  is_ended_ = true;
  if (appsrc_) gst_app_src_end_of_stream(GST_APP_SRC(appsrc_.get()));
  changed_.notify_all();
}

void PushSource::close(const std::string& failure) {
  Ref<GstElement> released;
  const std::scoped_lock lock(mutex_);
  if (std::exchange(is_closed_, true)) return;
  failure_ = failure;
  released = std::move(appsrc_);
  changed_.notify_all();
}

Ref<GstSample> PushSource::retimed_copy(GstSample* sample) {
  const Ref<GstBuffer> buffer(gst_buffer_copy(gst_sample_get_buffer(sample)));
  const std::optional<std::int64_t> time = stream_time(*gst_sample_get_segment(sample), buffer.get());
  buffer->pts = time ? static_cast<GstClockTime>(*time) : GST_CLOCK_TIME_NONE;
  buffer->dts = GST_CLOCK_TIME_NONE;
  if (is_live_) {
    // Number the frames. appsrc does not count those that it drops, but gaps in the numbers show them.
    buffer->offset = pushed_++;
    set_capture_time(buffer.get(), utc_now());
  }
  // Encoders and clocks need a running time that starts at 0 and rises. Start a new segment for the first
  // frame, and whenever the timestamps go backwards.
  if (time && (!segment_ || buffer->pts < latest_)) {
    constexpr GstClockTime pause = 40 * GST_MSECOND;
    const GstClockTime base = segment_ ? segment_->base + (latest_ - segment_->start) + pause : 0;
    gst_segment_init(&segment_.emplace(), GST_FORMAT_TIME);
    segment_->start = segment_->time = segment_->position = buffer->pts;
    segment_->base = base;
  }
  if (time) latest_ = buffer->pts;
  // Keep results from another pipeline, but clear their stream name and frame number for this source to set.
  if (find_results(buffer.get()) != nullptr) {
    FrameResults& results = edit_results(buffer.get());
    results.stream.clear();
    results.frame = -1;
  }
  return Ref<GstSample>(
      gst_sample_new(buffer.get(), gst_sample_get_caps(sample), segment_ ? &*segment_ : nullptr, nullptr));
}

void PushSource::on_frame_dequeued() {
  const std::scoped_lock lock(mutex_);
  --queued_;
  changed_.notify_all();
}

}  // namespace ocellus::pipeline
