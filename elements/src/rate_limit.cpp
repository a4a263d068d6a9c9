#include "elements/src/rate_limit.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace ocellus {

bool RateLimit::admits(GstClockTimeDiff time) {
  const std::scoped_lock lock(mutex_);
  const auto half_slot = static_cast<GstClockTimeDiff>(period() / 2);
  if (!origin_) {
    // Containers round times to a millisecond, which must not put a frame in the slot before its own.
    origin_ = time - std::min(GST_MSECOND, half_slot);
    return true;
  }
  const std::int64_t slot = slot_locked(time);
  const std::int64_t step = slot - last_slot_;
  if (step == 0 || step == -1) return false;
  last_slot_ = step == 1 ? slot : 0;
  // An empty slot follows a jump in time, or means that uneven frames fall on the slots' borders, where many
  // would be lost. So the slots start again, with this frame in the middle of one.
  if (step != 1) origin_ = time - half_slot;
  return true;
}

bool RateLimit::share_a_slot(GstClockTimeDiff earlier, GstClockTimeDiff later) const {
  const std::scoped_lock lock(mutex_);
  return origin_ && slot_locked(earlier) == slot_locked(later);
}

std::int64_t RateLimit::slot_locked(GstClockTimeDiff time) const {
  return static_cast<std::int64_t>(std::floor(static_cast<double>(time - *origin_) * fps_ / GST_SECOND));
}

Ref<GstCaps> RateLimit::limit(Ref<GstCaps> caps) const {
  int frames = 0;
  int seconds = 1;
  gst_structure_get_fraction(gst_caps_get_structure(caps.get(), 0), "framerate", &frames, &seconds);
  if (frames <= fps_ * seconds) return caps;
  gst_util_double_to_fraction(fps_, &frames, &seconds);
  caps.reset(gst_caps_make_writable(caps.release()));
  gst_caps_set_simple(caps.get(), "framerate", GST_TYPE_FRACTION, frames, seconds, nullptr);
  return caps;
}

}  // namespace ocellus
