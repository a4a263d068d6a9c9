#pragma once

#include <gst/gst.h>

#include <cstdint>
#include <optional>
#include <span>

namespace ocellus {

/// Follows the input of a video decoder, and tells what its packets hold without decoding them.
class PacketReader {
 public:
  enum class Content : std::uint8_t {
    /// Headers alone, or anything in a format other than H.264, H.265 and JPEG.
    unknown,
    /// A picture that the decoder needs, or might.
    picture,
    /// A picture that can be left out, as no other refers to it.
    unreferenced_picture,
  };

  /// Where a packet's first slice begins, after the headers that a parser may add. It is 0 in other formats
  /// than H.264 and H.265.
  static std::size_t start_of_picture(GstBuffer* packet, const GstCaps* caps);

  /// Call this for each event, so that the reader knows the caps and the segment.
  void follow(GstEvent* event);
  /// Call this for each packet, in order.
  Content read(GstBuffer* packet);
  /// GST_CLOCK_TIME_NONE if the packet has no timestamp, or is not to be shown.
  GstClockTime running_time(GstBuffer* packet) const;
  /// Whether the packet only serves to decode others, as before the start of a trimmed MP4.
  bool is_hidden(GstBuffer* packet) const;
  /// Whether a frame may come as two packets, one for each field.
  bool has_fields() const { return has_fields_; }

 private:
  enum class Codec : std::uint8_t { other, h264, h265, jpeg };
  using Bytes = std::span<const std::uint8_t>;

  void follow_caps(const GstStructure* caps);
  Content read_nal_units(Bytes packet);
  bool is_unreferenced_slice(Bytes unit);

  Codec codec_ = Codec::other;
  /// The size of the length before each NAL unit, or 0 if they have start codes.
  std::size_t length_size_ = 0;
  bool has_fields_ = false;
  GstSegment segment_{};
  /// For H.265: the number of pictures so far, and the highest temporal layer among them.
  std::uint64_t pictures_ = 0;
  unsigned top_layer_ = 0;
};

}  // namespace ocellus
