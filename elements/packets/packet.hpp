// Compressed video as `record` and `clip` copy it.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "ocellus/api.h"

namespace OCELLUS_PRIVATE ocellus {

/// What a container must say about a stream of packets.
struct PacketFormat {
  enum class Codec : std::uint8_t { h264, h265, jpeg };

  /// What stays the same throughout a file.
  struct Picture {
    Codec codec = Codec::jpeg;
    int width = 0;
    int height = 0;
    /// The shape of a pixel.
    int pixel_width = 1;
    int pixel_height = 1;
    /// The clockwise quarter turns that make the picture upright.
    int quarter_turns = 0;
    std::string profile;
    /// The size of the length before each NAL unit.
    int length_size = 0;

    bool operator==(const Picture&) const = default;
  };

  Picture picture;
  /// The decoder configuration record of ISO/IEC 14496-15, and its parameter sets as a packet would hold
  /// them. JPEG has neither.
  std::string configuration;
  std::string parameter_sets;

  bool operator==(const PacketFormat&) const = default;
};

/// One compressed frame. Times are in nanoseconds.
struct Packet {
  std::string data;
  std::shared_ptr<const PacketFormat> format;
  /// Counts a source's packets in decoding order, over all its connections.
  std::int64_t number = 0;
  /// The presentation time. It keeps the source's spacing, but never jumps back, even at a reconnection.
  std::int64_t time = 0;
  /// The usual time between two frames.
  std::int64_t duration = 0;
  /// When the frame was captured, since the Unix epoch. A recording counts from its `start-time`.
  std::int64_t utc = 0;
  bool is_key = false;
  /// The frame is shown before one that came earlier, as a B-frame is.
  bool is_reordered = false;
  /// The frame is the first of a connection, or follows a long pause.
  bool follows_gap = false;
  bool is_live = false;
};

using PacketPtr = std::shared_ptr<const Packet>;
/// Packets with consecutive numbers.
using Packets = std::span<const PacketPtr>;

/// The packets from the one with this number on.
Packets packets_from(Packets packets, std::int64_t number);
/// The size of the first group: a packet, and the reordered ones that follow it. Those of a key frame are its
/// leading pictures, which in an open GOP refer to the GOP before.
std::size_t group_size(Packets packets);
/// The index of the last key frame at or before `index`; else of the first after it; else the size.
std::size_t key_frame_for(Packets packets, std::size_t index);

}  // namespace ocellus
