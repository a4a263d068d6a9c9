#include "elements/packets/packet_timeline.hpp"

#include <gst/gst.h>

#include <algorithm>

#include "elements/meta/provenance.hpp"

namespace ocellus {
namespace {

/// H.264 and H.265 reorder by at most this many frames.
constexpr std::int64_t max_reordered_frames = 16;
/// A longer silence, of over ten frames, is a pause in the stream.
constexpr std::int64_t min_pause = 5 * GST_SECOND;

}  // namespace

void PacketTimeline::stamp(Packet& packet, std::optional<std::int64_t> running_time,
                           std::optional<std::int64_t> earlier) {
  const std::int64_t now = g_get_monotonic_time() * 1000;
  is_live_ = packet.is_live;
  has_timestamps_ |= running_time.has_value();
  if (latest_) {
    packet.time = next_time(packet, running_time, now);
  } else {
    start(packet, running_time.value_or(0), earlier);
    packet.time = running_time.value_or(0) + offset_;
    packet.follows_gap = true;
    arrival_offset_ = now - packet.time;
    utc_offset_ = start_.value_or(utc_now()) - packet.time;
  }
  packet.is_reordered = latest_ && packet.time < *latest_;
  if (!packet.is_reordered) {
    if (latest_ && !packet.follows_gap) step_ = (packet.time - *latest_) / group_size_;
    if (packet.duration > 0 && !has_timestamps_) step_ = packet.duration;
    latest_ = packet.time;
    latest_arrival_ = now;
    group_size_ = 0;
  }
  ++group_size_;
  if (packet.duration <= 0) packet.duration = step_;
  packet.utc = capture_time(packet, now);
}

void PacketTimeline::start(const Packet& packet, std::int64_t running_time,
                           std::optional<std::int64_t> earlier) {
  // Raw H.264 and H.265 may state no rate. The decoded frames are timed at this one too.
  step_ = packet.duration > 0 ? packet.duration : GST_SECOND / 25;
  std::int64_t time = is_live_ ? utc_now() : running_time;
  if (earlier) time = std::max(time, *earlier + step_);
  offset_before_jump_ = offset_ = time - running_time;
}

std::int64_t PacketTimeline::next_time(Packet& packet, std::optional<std::int64_t> running_time,
                                       std::int64_t now) {
  const std::int64_t by_arrival = *latest_ + std::max(now - latest_arrival_, GST_MSECOND);
  if (!running_time) return is_live_ && !has_timestamps_ ? by_arrival : *latest_ + step_;
  const std::int64_t time = *running_time + offset_;
  const std::int64_t step = time - *latest_;
  const bool is_long = step > std::max(min_pause, 10 * step_);
  const bool jumps_back =
      step <= 0 && (packet.is_key || -step > std::max(GST_SECOND, max_reordered_frames * step_));
  // Only the clock tells a camera's pause from a jump. A recording resumes with a key frame.
  const bool jumps_ahead = is_long && (is_live_ ? time - by_arrival > min_pause : !packet.is_key);
  if (!jumps_back && !jumps_ahead) {
    // A second pause in a row is the stream's rate, as in a time lapse.
    packet.follows_gap = is_long;
    if (is_long) step_ = std::max(step_, step / 10);
    return step == 0 ? time + GST_MSECOND : time;
  }
  offset_before_jump_ = offset_;
  jump_time_ = std::max(*latest_ + step_, is_live_ ? by_arrival : 0);
  offset_ += jump_time_ - time;
  return jump_time_;
}

/// Packets keep their spacing, unless that would put them ahead of the clock or far behind it, as decoded
/// frames do.
std::int64_t PacketTimeline::capture_time(const Packet& packet, std::int64_t now) {
  if (!is_live_) return packet.time + utc_offset_;
  const std::int64_t lag = now - packet.time - arrival_offset_;
  if (!packet.is_reordered && (lag < 0 || lag > GST_SECOND)) arrival_offset_ += lag;
  return utc_now() - (now - packet.time - arrival_offset_);
}

std::optional<std::int64_t> PacketTimeline::time_of_frame(std::optional<std::int64_t> running_time) const {
  if (!latest_ || !running_time || (is_live_ && !has_timestamps_)) return latest_;
  const std::int64_t time = *running_time + offset_;
  const bool precedes_jump = offset_ != offset_before_jump_ && (time > *latest_ || time < jump_time_);
  return std::min(precedes_jump ? *running_time + offset_before_jump_ : time, *latest_);
}

}  // namespace ocellus
