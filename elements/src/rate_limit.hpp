#pragma once

#include <gst/gst.h>

#include <mutex>
#include <optional>

#include "elements/support/refs.hpp"

namespace ocellus {

/// Implements `fps`. Time is divided into slots of 1/fps seconds, and the first frame of each is admitted.
/// A source's connections share one, so that the limit holds for polled pictures too. Thread-safe.
class RateLimit {
 public:
  explicit RateLimit(double fps) : fps_(fps) {}

  /// Call this for each frame, in order. Times are in nanoseconds, from any one origin.
  bool admits(GstClockTimeDiff time);
  /// Whether both times fall in one slot, so that the later frame would be dropped. Changes no state.
  bool share_a_slot(GstClockTimeDiff earlier, GstClockTimeDiff later) const;

  /// The length of a slot, in nanoseconds.
  GstClockTime period() const { return static_cast<GstClockTime>(GST_SECOND / fps_); }
  /// Returns the caps with their frame rate lowered to the limit.
  Ref<GstCaps> limit(Ref<GstCaps> caps) const;

 private:
  std::int64_t slot_locked(GstClockTimeDiff time) const;

  const double fps_;
  mutable std::mutex mutex_;
  /// The start of slot 0.
  std::optional<GstClockTimeDiff> origin_;
  std::int64_t last_slot_ = 0;
};

}  // namespace ocellus
