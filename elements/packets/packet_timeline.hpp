#pragma once

#include <optional>

#include "elements/packets/packet.hpp"

namespace OCELLUS_PRIVATE ocellus {

/// Gives the packets of one connection their times, whatever timestamps the source has or lacks. A live
/// source's times start at the clock's, in nanoseconds since the Unix epoch, and a recording's at its own.
class PacketTimeline {
 public:
  /// A recording's first packet was captured at `start`, or else counts as captured now.
  explicit PacketTimeline(std::optional<std::int64_t> start) : start_(start) {}

  /// `earlier` is the latest time of an earlier connection. `packet` has `is_key`, `is_live`, and the
  /// `duration` that the stream states or else 0.
  void stamp(Packet& packet, std::optional<std::int64_t> running_time, std::optional<std::int64_t> earlier);
  /// The time of the packet that a frame has just been decoded from.
  std::optional<std::int64_t> time_of_frame(std::optional<std::int64_t> running_time) const;

 private:
  void start(const Packet& packet, std::int64_t running_time, std::optional<std::int64_t> earlier);
  std::int64_t next_time(Packet& packet, std::optional<std::int64_t> running_time, std::int64_t now);
  std::int64_t capture_time(const Packet& packet, std::int64_t now);

  std::optional<std::int64_t> start_;
  /// The highest time so far, when its packet arrived by the steady clock, and the packets since.
  std::optional<std::int64_t> latest_;
  std::int64_t latest_arrival_ = 0;
  std::int64_t group_size_ = 0;
  /// The usual time between two frames.
  std::int64_t step_ = 0;
  bool has_timestamps_ = false;
  bool is_live_ = false;
  /// A packet's time minus its running time: now, and before the last jump, which was at `jump_time_`.
  std::int64_t offset_ = 0;
  std::int64_t offset_before_jump_ = 0;
  std::int64_t jump_time_ = 0;
  /// The arrival of the promptest packet, and the capture time of the first, each minus the packet's time.
  std::int64_t arrival_offset_ = 0;
  std::int64_t utc_offset_ = 0;
};

}  // namespace ocellus
