// Tracks the caps, the segment and the frame count of the stream that passes through an element.
#pragma once

#include <gst/video/video.h>

#include "elements/meta/provenance.hpp"
#include "elements/support/logging.hpp"
#include "elements/support/refs.hpp"
#include "ocellus/meta.hpp"

namespace OCELLUS_PRIVATE ocellus {

/// A writable buffer whose results have their stream name, frame number and size filled in.
struct Frame {
  GstBuffer* buffer = nullptr;
  GstCaps* caps = nullptr;
  /// Null unless the caps are raw video.
  const GstVideoInfo* video = nullptr;
  /// The stream time in nanoseconds. It may be missing, repeat or go backward.
  std::optional<std::int64_t> time;
  /// True at a discontinuity, where state must be reset: on the first frame, and after a seek, a new stream
  /// or a long gap in the timestamps.
  bool restarts = false;
  /// True if the discontinuity is only a gap, so that the frame shows the same scene at a later time.
  bool follows_gap = false;

  const FrameResults& results() const { return *find_results(buffer); }
  FrameResults& edit_results() const { return ocellus::edit_results(buffer); }
};

/// Replaces GST_EVENT_IS_SERIALIZED, which mixes two enums in a way that C++20 deprecates.
inline bool is_serialized(GstEvent* event) {
  return (gst_event_type_get_flags(GST_EVENT_TYPE(event)) & GST_EVENT_TYPE_SERIALIZED) != 0;
}

/// Follows the serialized events at a pad. Only the pad's streaming thread may use it.
class Stream {
 public:
  /// The stream's name is read from `element`'s context; see name_stream().
  explicit Stream(GstElement* element, std::int64_t first_frame = 0);

  void follow(GstEvent* event);
  /// The returned frame is valid until the next call of follow() or next_frame().
  Frame next_frame(GstBuffer* writable_buffer);

 private:
  void follow_caps(GstCaps* caps);
  void follow_segment(const GstSegment& segment);
  bool ends_long_gap(GstBuffer* buffer);

  Log log_;
  Provenance provenance_;
  std::string id_;
  Ref<GstCaps> caps_;
  std::optional<GstVideoInfo> video_;
  GstSegment segment_{};
  std::int64_t first_frame_;
  std::int64_t frames_;
  bool restart_ = true;
  GstClockTime latest_ = GST_CLOCK_TIME_NONE;
  GstClockTime last_step_ = 0;
};

/// Returns the buffer's stream time in nanoseconds, or nothing if it has no timestamp or lies before the
/// segment.
std::optional<std::int64_t> stream_time(const GstSegment& segment, GstBuffer* buffer);
/// Wraps a buffer that is passing the pad in a sample, with the pad's caps and segment.
Ref<GstSample> sample_at(GstPad* pad, GstBuffer* buffer);
/// Scales the results of a writable buffer to a new frame size.
void scale_results(GstBuffer* buffer, int width, int height);

/// Attaches results to each buffer at this pad, so that frame numbers and source coordinates refer to the
/// frames here, even if later elements drop or scale them. Otherwise the first Ocellus element attaches them.
void attach_results_at(GstPad* pad, std::int64_t first_frame = 0);

}  // namespace ocellus
