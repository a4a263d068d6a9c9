#include "pipeline/http/jpeg_encoder.hpp"

#include "elements/meta/geometry.hpp"
#include "elements/support/launch/launch.hpp"
#include "ocellus/meta.hpp"
#include "runtime/core/check.hpp"

namespace ocellus::pipeline {
namespace {

/// Scaling comes first, so that the text stays legible. jpegenc would take any YUV for full-range BT.601.
constexpr const char* encoding_line =
    "appsrc name=in format=time ! videoconvertscale method=bilinear2 ! "
    "video/x-raw,format=RGB,width=[1,960],pixel-aspect-ratio=1/1 ! ocellusoverlay ! "
    "jpegenc quality=80 ! appsink name=out sync=false enable-last-sample=false";
constexpr GstClockTime encoding_timeout = 10 * GST_SECOND;

}  // namespace

std::string JpegEncoder::encode(GstSample* frame, bool draw_results) {
  // Clear the timestamps, because frames from all sources go through this one pipeline.
  const Ref<GstBuffer> buffer(gst_buffer_copy(gst_sample_get_buffer(frame)));
  GST_BUFFER_PTS(buffer.get()) = GST_BUFFER_DTS(buffer.get()) = GST_CLOCK_TIME_NONE;
  if (!draw_results) edit_results(buffer.get()) = {};
  const Ref<GstSample> sample(gst_sample_new(buffer.get(), gst_sample_get_caps(frame), nullptr, nullptr));

  const Ref<GstSample> encoded = run_pipeline(sample.get());
  GstBuffer* const bytes = gst_sample_get_buffer(encoded.get());
  std::string jpeg(gst_buffer_get_size(bytes), '\0');
  gst_buffer_extract(bytes, 0, jpeg.data(), jpeg.size());
  return jpeg;
}

Ref<GstSample> JpegEncoder::run_pipeline(GstSample* frame) {
  const std::scoped_lock lock(mutex_);
  if (!pipeline_) {
    pipeline_ = parse_launch(encoding_line);
    gst_element_set_state(pipeline_.get(), GST_STATE_PLAYING);
  }
  const Ref<GstElement> in(gst_bin_get_by_name(GST_BIN(pipeline_.get()), "in"));
  const Ref<GstElement> out(gst_bin_get_by_name(GST_BIN(pipeline_.get()), "out"));
  GstFlowReturn flow = GST_FLOW_OK;
  GstSample* encoded = nullptr;
  g_signal_emit_by_name(in.get(), "push-sample", frame, &flow);
  g_signal_emit_by_name(out.get(), "try-pull-sample", encoding_timeout, &encoded);

  // Popping with a filter also discards the other messages, which would otherwise accumulate.
  const Ref<GstBus> bus(gst_element_get_bus(pipeline_.get()));
  const Ref<GstMessage> failure(gst_bus_pop_filtered(bus.get(), GST_MESSAGE_ERROR));
  if (encoded != nullptr) return Ref<GstSample>(encoded);
  // Discard the pipeline. Otherwise this JPEG could come out late and be returned for another source.
  close();
  g_autoptr(GError) error = nullptr;
  if (failure) gst_message_parse_error(failure.get(), &error, nullptr);
  fail("the picture cannot be encoded: {}", error != nullptr ? error->message : "it takes too long");
}

void JpegEncoder::close() {
  if (pipeline_) gst_element_set_state(pipeline_.get(), GST_STATE_NULL);
  pipeline_.reset();
}

std::string picture_corners(GstSample* frame) {
  GstBuffer* const buffer = gst_sample_get_buffer(frame);
  const Geometry geometry =
      find_results(buffer) != nullptr ? geometry_of(buffer) : Geometry::of_source({1, 1});
  const auto corner = [&](float x, float y) {
    const Point point = geometry.to_normalised(Point{x, y});
    return message("[{:.5f}, {:.5f}]", point.x, point.y);
  };
  const Box whole = geometry.buffer.box();
  return message("[{}, {}, {}]", corner(0, 0), corner(whole.x1, 0), corner(0, whole.y1));
}

}  // namespace ocellus::pipeline
