#pragma once

#include <utility>

#include "elements/meta/stream.hpp"

namespace ocellus {

/// Measures the time between consecutive frames, and tolerates bad timestamps.
class FrameInterval {
 public:
  /// Call this once for every frame. If the timestamp is missing, repeats or goes backward, it returns one
  /// frame period, from the caps or else at 25 fps.
  double seconds_before(const Frame& frame) {
    const std::optional<std::int64_t> previous = std::exchange(previous_, frame.time);
    if (!frame.restarts && frame.time && previous && *frame.time > *previous) {
      return static_cast<double>(*frame.time - *previous) / GST_SECOND;
    }
    const bool has_rate = frame.video != nullptr && frame.video->fps_n > 0;
    return has_rate ? static_cast<double>(frame.video->fps_d) / frame.video->fps_n : 1.0 / 25;
  }

 private:
  std::optional<std::int64_t> previous_;
};

}  // namespace ocellus
