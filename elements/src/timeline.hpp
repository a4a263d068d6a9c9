// Gives frames their times: a recording's from its own timestamps, and a live stream's from the clock.
#pragma once

#include <gst/gst.h>

#include <chrono>
#include <cstdint>
#include <optional>

namespace ocellus {

/// Keeps a recording's stream time, continuous over its segments, and fills in missing timestamps.
class RecordingTimeline {
 public:
  void stamp(GstBuffer* writable_buffer, const GstSegment& segment);

 private:
  /// The stream time minus the running time, at the first frame.
  std::optional<GstClockTimeDiff> offset_;
  GstClockTime next_ = 0;
};

/// Gives a recording's frames their capture times, if that of its first frame is known.
class RecordingDates {
 public:
  explicit RecordingDates(std::optional<std::int64_t> start) : start_(start) {}

  /// The buffer has its timestamp from RecordingTimeline.
  void stamp(GstBuffer* writable_buffer);

 private:
  std::optional<std::int64_t> start_;
  std::optional<GstClockTime> first_timestamp_;
};

/// Estimates when each frame of one live connection was captured.
class CaptureClock {
 public:
  using Clock = std::chrono::steady_clock;

  /// Frames keep the source's spacing, unless that would put them ahead of the clock, as after a late first
  /// frame, or far behind it. If the stream `is_paced` (its frames arrive in chunks, and are released one by
  /// one), the result may lie in the future, and the frame is due then.
  Clock::time_point time_of(GstClockTime running_time, Clock::time_point arrival, bool is_paced);

 private:
  /// The steady clock's time at the connection's running time 0.
  std::optional<Clock::time_point> origin_;
};

/// Puts the frames of all connections on the element's running time.
class LiveTimeline {
 public:
  /// Sets a timestamp that always increases, and the capture time in UTC. The element must be playing, as it
  /// has no base time before.
  void stamp(GstBuffer* writable_buffer, CaptureClock::Clock::time_point captured, GstElement* element);

 private:
  /// The steady clock's time at running time 0.
  std::optional<CaptureClock::Clock::time_point> origin_;
  GstClockTimeDiff next_ = 0;
};

}  // namespace ocellus
