#include "elements/src/packet_reader.hpp"

#include <algorithm>
#include <array>
#include <string_view>

namespace ocellus {
namespace {

using Octets = std::span<const std::uint8_t>;

std::string_view text_field(const GstStructure* caps, const char* name) {
  const char* const text = gst_structure_get_string(caps, name);
  return text != nullptr ? text : "";
}

/// Reads lengthSizeMinusOne, which is at `offset` in the configuration record of ISO/IEC 14496-15.
std::size_t nal_length_size(const GstStructure* caps, std::size_t offset) {
  if (text_field(caps, "stream-format") == "byte-stream") return 0;
  const GValue* const record = gst_structure_get_value(caps, "codec_data");
  std::uint8_t byte = 3;
  if (record != nullptr && GST_VALUE_HOLDS_BUFFER(record))
    gst_buffer_extract(gst_value_get_buffer(record), offset, &byte, 1);
  return (byte & 3U) + 1;
}

/// Returns the bytes from the start of the next NAL unit on, and moves `rest` towards the one after.
Octets next_nal_unit(Octets& rest, std::size_t length_size) {
  if (length_size == 0) {
    constexpr std::array<std::uint8_t, 3> start_code{0, 0, 1};
    return rest = Octets(std::ranges::search(rest, start_code).end(), rest.end());
  }
  if (rest.size() < length_size) return rest = {};
  std::size_t length = 0;
  for (const std::uint8_t byte : rest.first(length_size)) length = length << 8U | byte;
  const Octets unit = rest.subspan(length_size);
  rest = unit.subspan(std::min(length, unit.size()));
  return unit;
}

/// The types are those of table 7-1 in H.264 and in H.265.
unsigned nal_type(Octets unit, bool is_h264) { return is_h264 ? unit[0] & 0x1fU : unit[0] >> 1U & 0x3fU; }
bool is_slice_type(unsigned type, bool is_h264) { return is_h264 ? type >= 1 && type <= 5 : type < 32; }

PacketReader::Content jpeg_content(Octets packet) {
  using enum PacketReader::Content;
  if (packet.size() < 4 || packet[0] != 0xff || packet[1] != 0xd8) return unknown;
  // A picture that does not end here may go on in the next packet. Some muxers add a few bytes of padding.
  constexpr std::array<std::uint8_t, 2> end_of_image{0xff, 0xd9};
  const Octets tail = packet.last(std::min<std::size_t>(packet.size(), 16));
  return std::ranges::search(tail, end_of_image).empty() ? picture : unreferenced_picture;
}

}  // namespace

std::size_t PacketReader::start_of_picture(GstBuffer* packet, const GstCaps* caps) {
  PacketReader reader;
  reader.follow_caps(gst_caps_get_structure(caps, 0));
  const bool is_h264 = reader.codec_ == Codec::h264;
  GstMapInfo map;
  if ((!is_h264 && reader.codec_ != Codec::h265) || !gst_buffer_map(packet, &map, GST_MAP_READ)) return 0;
  Bytes rest(map.data, map.size);
  Bytes unit = next_nal_unit(rest, reader.length_size_);
  while (!unit.empty() && !is_slice_type(nal_type(unit, is_h264), is_h264))
    unit = next_nal_unit(rest, reader.length_size_);
  const std::size_t start = map.size - unit.size();
  gst_buffer_unmap(packet, &map);
  return start;
}

void PacketReader::follow(GstEvent* event) {
  if (GST_EVENT_TYPE(event) == GST_EVENT_SEGMENT) gst_event_copy_segment(event, &segment_);
  if (GST_EVENT_TYPE(event) != GST_EVENT_CAPS) return;
  GstCaps* caps = nullptr;
  gst_event_parse_caps(event, &caps);
  follow_caps(gst_caps_get_structure(caps, 0));
}

void PacketReader::follow_caps(const GstStructure* caps) {
  const std::string_view type = gst_structure_get_name(caps);
  const bool has_whole_pictures = text_field(caps, "alignment") == "au";
  codec_ = type == "image/jpeg" ? Codec::jpeg : Codec::other;
  if (has_whole_pictures && type == "video/x-h264") codec_ = Codec::h264;
  if (has_whole_pictures && type == "video/x-h265") codec_ = Codec::h265;
  length_size_ = nal_length_size(caps, codec_ == Codec::h264 ? 4 : 21);
  const std::string_view interlacing = text_field(caps, "interlace-mode");
  has_fields_ = codec_ != Codec::jpeg && (text_field(caps, "coded-picture-structure") == "field" ||
                                          (!interlacing.empty() && interlacing != "progressive"));
}

PacketReader::Content PacketReader::read(GstBuffer* packet) {
  GstMapInfo map;
  if (codec_ == Codec::other || !gst_buffer_map(packet, &map, GST_MAP_READ)) return Content::unknown;
  const Bytes bytes(map.data, map.size);
  const Content content = codec_ == Codec::jpeg ? jpeg_content(bytes) : read_nal_units(bytes);
  gst_buffer_unmap(packet, &map);
  return content;
}

/// Only a picture's first slice is examined.
PacketReader::Content PacketReader::read_nal_units(Bytes packet) {
  const bool is_h264 = codec_ == Codec::h264;
  bool is_needed = has_fields_;
  for (Bytes unit; (unit = next_nal_unit(packet, length_size_)).size() >= 2;) {
    const unsigned type = nal_type(unit, is_h264);
    if (is_slice_type(type, is_h264))
      return is_unreferenced_slice(unit) && !is_needed ? Content::unreferenced_picture : Content::picture;
    // Anything but an SEI message or a delimiter, such as a parameter set, may matter to later pictures.
    is_needed |= is_h264 ? type != 6 && type != 9 : type != 39 && type != 35;
  }
  return Content::unknown;
}

bool PacketReader::is_unreferenced_slice(Bytes unit) {
  if (codec_ == Codec::h264) return (unit[0] & 0x60U) == 0;
  // In H.265 a non-reference picture may still serve higher temporal layers. Every layer appears within
  // this many pictures.
  constexpr std::uint64_t longest_hierarchy = 32;
  const unsigned type = unit[0] >> 1U & 0x3fU;
  const unsigned layer = unit[1] & 7U;
  top_layer_ = std::max(top_layer_, layer);
  return ++pictures_ > longest_hierarchy && layer == top_layer_ && type <= 14 && type % 2 == 0;
}

GstClockTime PacketReader::running_time(GstBuffer* packet) const {
  if (segment_.format != GST_FORMAT_TIME || GST_BUFFER_FLAG_IS_SET(packet, GST_BUFFER_FLAG_DECODE_ONLY))
    return GST_CLOCK_TIME_NONE;
  return gst_segment_to_running_time(&segment_, GST_FORMAT_TIME, packet->pts);
}

bool PacketReader::is_hidden(GstBuffer* packet) const {
  return segment_.format == GST_FORMAT_TIME && GST_BUFFER_PTS_IS_VALID(packet) &&
         !GST_CLOCK_TIME_IS_VALID(running_time(packet));
}

}  // namespace ocellus
