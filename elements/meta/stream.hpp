// What an element knows about the stream that passes through it.
#pragma once

#include <gst/video/video.h>

#include "elements/support/logging.hpp"
#include "elements/support/refs.hpp"
#include "ocellus/meta.hpp"

namespace OCELLUS_PRIVATE ocellus {

/// A writable buffer that has results, with their stream, number and size filled in.
struct Frame {
  GstBuffer* buffer = nullptr;
  GstCaps* caps = nullptr;
  /// Null unless the caps are raw video.
  const GstVideoInfo* video = nullptr;
  /// In nanoseconds of stream time. It may be missing, repeat or go backward.
  std::optional<std::int64_t> time;
  /// The frame does not continue the ones before, so state must start afresh: it is the first, or follows a
  /// seek, a new stream or a long gap in time.
  bool restarts = false;

  const FrameResults& results() const { return *find_results(buffer); }
  FrameResults& edit_results() const { return ocellus::edit_results(buffer); }
};

/// GStreamer's macro for this mixes two enums, which C++20 deprecates.
inline bool is_serialized(GstEvent* event) {
  return (gst_event_type_get_flags(GST_EVENT_TYPE(event)) & GST_EVENT_TYPE_SERIALIZED) != 0;
}

/// Follows the serialized events at a pad. For the pad's streaming thread only.
class Stream {
 public:
  /// `element` knows the stream's name.
  explicit Stream(GstElement* element, std::int64_t first_frame = 0);

  void follow(GstEvent* event);
  /// The frame is valid until the next call of either function.
  Frame next_frame(GstBuffer* writable_buffer);

 private:
  void follow_caps(GstCaps* caps);
  void follow_segment(const GstSegment& segment);
  bool ends_long_gap(GstBuffer* buffer);

  Log log_;
  std::string name_;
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

/// In nanoseconds. Nothing if the buffer has no timestamp, or lies before the segment.
std::optional<std::int64_t> stream_time(const GstSegment& segment, GstBuffer* buffer);
/// A buffer that is passing the pad, with the pad's caps and segment.
Ref<GstSample> sample_at(GstPad* pad, GstBuffer* buffer);
/// Makes the results follow a writable buffer to a new size.
void scale_results(GstBuffer* buffer, int width, int height);

/// Gives this name to the results of every element in the bin, now or later. Call it before the bin starts.
void name_stream(GstElement* bin, const std::string& name);
/// Begins the results at this pad, so that frame numbers and source pixels are those of the frames that pass
/// it, whatever later drops or scales them. Without it they begin at the first Ocellus element.
void attach_results_at(GstPad* pad, std::int64_t first_frame = 0);

}  // namespace ocellus
