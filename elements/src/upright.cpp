#include "elements/src/upright.hpp"

#include <algorithm>
#include <cmath>
#include <string>

#include "elements/src/callbacks.hpp"
#include "elements/support/launch/chain.hpp"
#include "elements/support/launch/launch.hpp"
#include "ocellus/runtime/image.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {

int square_width(int width, int height, double pixel_aspect) {
  if (pixel_aspect == 1) return width;
  const double square = std::max(2.0, 2 * std::round(0.5 * width * pixel_aspect));
  if (square > ImageView::max_side) {
    fail_as(ErrorKind::format, "with square pixels, frames of {}x{} are over the limit of {} pixels a side",
            square, height, ImageView::max_side);
  }
  return static_cast<int>(square);
}

void Upright::follow_tags(GstEvent* event) {
  GstTagList* tags = nullptr;
  gst_event_parse_tag(event, &tags);
  GstVideoOrientationMethod orientation = orientation_;
  if (!gst_video_orientation_from_tag(tags, &orientation) || orientation == orientation_) return;
  orientation_ = orientation;
  caps_.reset();
}

void Upright::apply(Ref<GstBuffer>& buffer, Ref<GstCaps>& caps) {
  if (!caps_ || !gst_caps_is_equal(caps_.get(), caps.get())) configure(caps.get());
  if (!converter_) return;
  gst_pad_chain(input_.get(), buffer.release());
  if (!converted_) fail_as(ErrorKind::format, "the frames cannot be turned upright or given square pixels");
  buffer = std::move(converted_);
  caps.reset(gst_pad_get_current_caps(output_.get()));
}

void Upright::configure(GstCaps* caps) {
  reset();
  GstVideoInfo info;
  check(gst_video_info_from_caps(&info, caps), "expected raw video");
  const int width = square_width(info.width, info.height, static_cast<double>(info.par_n) / info.par_d);
  caps_.reset(gst_caps_ref(caps));
  if (info.par_n == info.par_d && orientation_ == GST_VIDEO_ORIENTATION_IDENTITY) return;

  const std::string square =
      message("video/x-raw,width={},height={},pixel-aspect-ratio=1/1", width, info.height);
  converter_.reset(GST_ELEMENT(gst_object_ref_sink(gst_bin_new(nullptr))));
  const Ref<GstElement> first = build_chain(
      converter_.get(), {{"videoscale", {{"add-borders", "false"}}},
                         {"capsfilter", {{"caps", square}}},
                         {"videoconvert"},
                         {"videoflip", {{"video-direction", std::to_string(static_cast<int>(orientation_))}}},
                         {"fakesink", {{"async", "false"}}, "end"}});
  input_.reset(gst_element_get_static_pad(first.get(), "sink"));
  output_.reset(gst_element_get_static_pad(element_named(converter_.get(), "end").get(), "sink"));
  add_probe(output_.get(), GST_PAD_PROBE_TYPE_BUFFER, [this](GstPadProbeInfo* probed) {
    converted_.reset(GST_PAD_PROBE_INFO_BUFFER(probed));
    return GST_PAD_PROBE_HANDLED;
  });
  gst_element_set_state(converter_.get(), GST_STATE_PLAYING);

  GstSegment segment;
  gst_segment_init(&segment, GST_FORMAT_TIME);
  for (GstEvent* event :
       {gst_event_new_stream_start("upright"), gst_event_new_caps(caps), gst_event_new_segment(&segment)})
    gst_pad_send_event(input_.get(), event);
}

void Upright::reset() {
  if (converter_) gst_element_set_state(converter_.get(), GST_STATE_NULL);
  converter_.reset();
  caps_.reset();
}

}  // namespace ocellus
