#include "elements/src/timeline.hpp"

#include <algorithm>

#include "elements/meta/provenance.hpp"
#include "elements/meta/stream.hpp"

namespace ocellus {

using namespace std::chrono_literals;
using std::chrono::nanoseconds;

void RecordingTimeline::stamp(GstBuffer* writable_buffer, const GstSegment& segment) {
  // Raw H.264 and H.265 may state neither times nor a rate. FFmpeg assumes this rate for them too.
  constexpr GstClockTime usual_duration = GST_SECOND / 25;
  GstClockTime time = next_;
  if (const auto own = stream_time(segment, writable_buffer)) {
    const auto running = static_cast<GstClockTimeDiff>(
        gst_segment_to_running_time(&segment, GST_FORMAT_TIME, writable_buffer->pts));
    if (!offset_) offset_ = *own - running;
    time = static_cast<GstClockTime>(std::max<GstClockTimeDiff>(running + *offset_, 0));
  }
  writable_buffer->pts = time;
  next_ = time + (GST_BUFFER_DURATION_IS_VALID(writable_buffer) ? writable_buffer->duration : usual_duration);
}

void RecordingDates::stamp(GstBuffer* writable_buffer) {
  if (!start_) return;
  if (!first_timestamp_) first_timestamp_ = writable_buffer->pts;
  set_capture_time(writable_buffer, *start_ + GST_CLOCK_DIFF(*first_timestamp_, writable_buffer->pts));
}

CaptureClock::Clock::time_point CaptureClock::time_of(GstClockTime running_time, Clock::time_point arrival,
                                                      bool is_paced) {
  constexpr auto max_lag = 1s;
  // A frame that is further ahead of its arrival than this is taken as a jump in the timestamps.
  const auto max_lead = is_paced ? 5000ms : 20ms;
  if (!GST_CLOCK_TIME_IS_VALID(running_time)) return arrival;
  const nanoseconds elapsed(running_time);
  if (!origin_ || *origin_ + elapsed > arrival + max_lead || *origin_ + elapsed < arrival - max_lag)
    origin_ = arrival - elapsed;
  return *origin_ + elapsed;
}

void LiveTimeline::stamp(GstBuffer* writable_buffer, CaptureClock::Clock::time_point captured,
                         GstElement* element) {
  // The origin moves only after a pause or with a drifting clock, so that frames keep their exact spacing.
  constexpr auto max_drift = 200ms;
  const GstClockTime running_time = gst_element_get_current_running_time(element);
  const auto now = CaptureClock::Clock::now();
  if (GST_CLOCK_TIME_IS_VALID(running_time)) {
    const auto origin = now - nanoseconds(running_time);
    if (!origin_ || std::chrono::abs(origin - *origin_) > max_drift) origin_ = origin;
  }
  if (!origin_) origin_ = captured;
  const GstClockTimeDiff time = std::max<GstClockTimeDiff>((captured - *origin_) / 1ns, next_);
  next_ = time + GST_MSECOND;
  writable_buffer->pts = static_cast<GstClockTime>(time);
  set_capture_time(writable_buffer, utc_now() - (now - captured) / 1ns);
}

}  // namespace ocellus
