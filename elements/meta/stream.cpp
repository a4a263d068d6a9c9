#include "elements/meta/stream.hpp"

#include <algorithm>
#include <utility>

#include "elements/meta/geometry_probes.hpp"
#include "elements/support/errors.hpp"
#include "elements/support/video/colorimetry.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

/// A gap in the timestamps is a discontinuity if it exceeds both this time and this many frame periods. The
/// second limit keeps every frame of a time lapse from counting as one.
constexpr GstClockTime long_gap = 10 * GST_SECOND;
constexpr GstClockTime long_gap_frames = 10;

std::pair<int, int> visible_size(GstBuffer* buffer, const GstVideoInfo& info) {
  const GstVideoCropMeta* const crop = gst_buffer_get_video_crop_meta(buffer);
  if (crop == nullptr) return {info.width, info.height};
  return {static_cast<int>(crop->width), static_cast<int>(crop->height)};
}

struct ResultsProbe {
  std::int64_t first_frame;
  std::optional<Stream> stream;
};

GstPadProbeReturn attach_results(GstPad* pad, GstPadProbeInfo* info, gpointer data) {
  auto& [first_frame, stream] = *static_cast<ResultsProbe*>(data);
  const Ref<GstElement> element(gst_pad_get_parent_element(pad));
  GstEvent* const event = GST_IS_EVENT(info->data) ? GST_PAD_PROBE_INFO_EVENT(info) : nullptr;
  if (!element || (event != nullptr && !is_serialized(event))) return GST_PAD_PROBE_OK;
  guarded(element.get(), [&] {
    if (!stream) {
      stream.emplace(element.get(), first_frame);
      const Ref<GstEvent> caps(gst_pad_get_sticky_event(pad, GST_EVENT_CAPS, 0));
      if (caps) stream->follow(caps.get());
    }
    if (event != nullptr) return stream->follow(event);
    info->data = gst_buffer_make_writable(GST_PAD_PROBE_INFO_BUFFER(info));
    stream->next_frame(GST_PAD_PROBE_INFO_BUFFER(info));
  });
  return GST_PAD_PROBE_OK;
}

}  // namespace

Stream::Stream(GstElement* element, std::int64_t first_frame)
    : log_(element), provenance_(element), first_frame_(first_frame), frames_(first_frame) {
  gst_segment_init(&segment_, GST_FORMAT_TIME);
  follow_geometry_around(element);
}

void Stream::follow(GstEvent* event) {
  if (GST_EVENT_TYPE(event) == GST_EVENT_CAPS) {
    GstCaps* caps = nullptr;
    gst_event_parse_caps(event, &caps);
    follow_caps(caps);
  } else if (GST_EVENT_TYPE(event) == GST_EVENT_SEGMENT) {
    const GstSegment* segment = nullptr;
    gst_event_parse_segment(event, &segment);
    follow_segment(*segment);
  } else if (GST_EVENT_TYPE(event) == GST_EVENT_STREAM_START) {
    const gchar* id = nullptr;
    gst_event_parse_stream_start(event, &id);
    restart_ |= std::exchange(id_, id) != id;
  } else if (GST_EVENT_TYPE(event) == GST_EVENT_FLUSH_STOP || GST_EVENT_TYPE(event) == GST_EVENT_EOS ||
             GST_EVENT_TYPE(event) == GST_EVENT_SEGMENT_DONE) {
    restart_ = true;
  }
}

void Stream::follow_caps(GstCaps* caps) {
  caps_ = with_whole_colorimetry(caps);
  video_.reset();
  log_.debug("caps: {}", Ref<gchar>(gst_caps_to_string(caps)).get());
  if (gst_structure_has_name(gst_caps_get_structure(caps, 0), "video/x-raw") == FALSE) return;
  GstVideoInfo info;
  if (gst_video_info_from_caps(&info, caps_.get()) == FALSE) {
    fail_as(ErrorKind::format, "these caps do not describe a frame: {}",
            Ref<gchar>(gst_caps_to_string(caps)).get());
  }
  video_ = info;
}

void Stream::follow_segment(const GstSegment& segment) {
  // A segment that is repeated, or changes only its end, is not a discontinuity.
  restart_ |= segment.format != segment_.format || segment.start != segment_.start ||
              segment.time != segment_.time || segment.base != segment_.base || segment.rate != segment_.rate;
  segment_ = segment;
}

/// Measures from the highest timestamp so far, so that one out-of-order frame does not look like a gap.
bool Stream::ends_long_gap(GstBuffer* buffer) {
  const GstClockTime time = GST_BUFFER_PTS(buffer);
  if (!GST_CLOCK_TIME_IS_VALID(time) || (GST_CLOCK_TIME_IS_VALID(latest_) && time <= latest_)) return false;
  const GstClockTime step = GST_CLOCK_TIME_IS_VALID(latest_) ? time - latest_ : 0;
  const GstClockTime duration = GST_BUFFER_DURATION_IS_VALID(buffer) ? GST_BUFFER_DURATION(buffer) : 0;
  const GstClockTime usual_step = std::max(duration, std::exchange(last_step_, step));
  latest_ = time;
  return step > long_gap && step / long_gap_frames > usual_step;
}

Frame Stream::next_frame(GstBuffer* writable_buffer) {
  Frame frame{.buffer = writable_buffer, .caps = caps_.get(), .video = video_ ? &*video_ : nullptr};
  if (restart_) latest_ = GST_CLOCK_TIME_NONE;
  frame.follows_gap = ends_long_gap(frame.buffer);
  frame.restarts = frame.follows_gap || restart_;
  restart_ = false;
  frame.time = stream_time(segment_, frame.buffer);

  const std::int64_t number = frames_++;
  const auto [width, height] = video_ ? visible_size(frame.buffer, *video_) : std::pair(0, 0);
  if (frame.restarts && number > first_frame_) log_.debug("discontinuity: resetting state");
  const FrameResults* const known = find_results(frame.buffer);
  if (known == nullptr || known->frame < 0) {
    FrameResults& results = frame.edit_results();
    results.frame = number;
    provenance_.stamp(frame.buffer, segment_, results);
    if (results.width == 0) std::tie(results.width, results.height) = std::pair(width, height);
  }
  // An application may have moved the results to a frame of another size.
  if (video_ && (frame.results().width != width || frame.results().height != height)) {
    scale_results(frame.buffer, width, height);
  }
  return frame;
}

std::optional<std::int64_t> stream_time(const GstSegment& segment, GstBuffer* buffer) {
  if (segment.format != GST_FORMAT_TIME || !GST_BUFFER_PTS_IS_VALID(buffer)) return {};
  const guint64 time = gst_segment_to_stream_time(&segment, GST_FORMAT_TIME, GST_BUFFER_PTS(buffer));
  if (time > G_MAXINT64) return {};
  return static_cast<std::int64_t>(time);
}

Ref<GstSample> sample_at(GstPad* pad, GstBuffer* buffer) {
  const Ref<GstCaps> caps(gst_pad_get_current_caps(pad));
  const Ref<GstEvent> event(gst_pad_get_sticky_event(pad, GST_EVENT_SEGMENT, 0));
  const GstSegment* segment = nullptr;
  if (event) gst_event_parse_segment(event.get(), &segment);
  return Ref<GstSample>(gst_sample_new(buffer, caps.get(), segment, nullptr));
}

void attach_results_at(GstPad* pad, std::int64_t first_frame) {
  const auto types =
      static_cast<GstPadProbeType>(GST_PAD_PROBE_TYPE_BUFFER | GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM);
  gst_pad_add_probe(pad, types, attach_results, new ResultsProbe{first_frame},
                    [](gpointer probe) { delete static_cast<ResultsProbe*>(probe); });
}

}  // namespace ocellus
