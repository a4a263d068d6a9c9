#pragma once

#include <utility>

#include "elements/meta/stream.hpp"

namespace ocellus {

/// Tells how much time passes from frame to frame, whatever their timestamps do.
class FrameInterval {
 public:
  /// Once for every frame. A timestamp that is missing, repeats or goes backward is one usual step on.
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
