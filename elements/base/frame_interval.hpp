#pragma once

#include <algorithm>
#include <utility>

#include "elements/meta/stream.hpp"

namespace ocellus {

/// The time from one frame to the next, and what it means for the objects that are being tracked.
struct FrameStep {
  double seconds = 0;
  /// True on the first frame, and after a seek or a new stream.
  bool restarts = false;
  /// True if many frames are missing, as while a camera reconnects. A steady low frame rate is no outage.
  bool follows_outage = false;

  /// Whether an object's track must end before this frame is processed. `seconds_missing` is how long it had
  /// been missing at the previous frame, and `max_age` is the limit on that, in seconds.
  bool expires(double seconds_missing, double max_age) const {
    return restarts || (follows_outage && seconds_missing + seconds > max_age);
  }
};

/// Measures the time between consecutive frames, and tolerates bad timestamps. Call one of its functions once
/// for every frame.
class FrameInterval {
 public:
  /// If the timestamp is missing, repeats or goes backward, the step is one frame period, from the caps or
  /// else at 25 fps.
  FrameStep step_to(const Frame& frame) {
    constexpr double outage_frames = 10;
    const bool has_rate = frame.video != nullptr && frame.video->fps_n > 0;
    const double period = has_rate ? static_cast<double>(frame.video->fps_d) / frame.video->fps_n : 1.0 / 25;
    FrameStep step{.seconds = period, .restarts = frame.restarts && !frame.follows_gap};
    const std::optional<std::int64_t> previous = std::exchange(previous_, frame.time);
    if (!step.restarts && frame.time && previous && *frame.time > *previous)
      step.seconds = static_cast<double>(*frame.time - *previous) / GST_SECOND;
    const bool is_unusual =
        last_seconds_ > 0 && step.seconds > outage_frames * std::max(period, last_seconds_);
    step.follows_outage = frame.follows_gap || is_unusual;
    last_seconds_ = step.restarts ? 0 : step.seconds;
    return step;
  }
  double seconds_before(const Frame& frame) { return step_to(frame).seconds; }

 private:
  std::optional<std::int64_t> previous_;
  /// 0 until two frames have been seen.
  double last_seconds_ = 0;
};

}  // namespace ocellus
