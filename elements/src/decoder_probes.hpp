// Pad probes on a video decoder, which skip the pictures that are not needed and count those that it loses.
#pragma once

#include <gst/gst.h>

#include <cstdint>
#include <functional>

namespace ocellus {

/// Given the running times of two frames, says whether the later one would be dropped after the earlier one.
using RedundancyTest = std::function<bool(GstClockTime earlier, GstClockTime later)>;

/// Keeps from the decoder the redundant pictures that no other refers to. Call this before
/// count_lost_frames(), which then does not see them.
void skip_redundant_pictures(GstElement* decoder, RedundancyTest is_redundant);

/// Calls `on_loss` with the number of further pictures that have entered the decoder and will not leave it.
void count_lost_frames(GstElement* decoder, std::function<void(std::uint64_t)> on_loss);
/// Passes a QoS message, with which a decoder says that it has dropped a frame, to its sender's count.
void follow_qos_message(GstMessage* message);

}  // namespace ocellus
