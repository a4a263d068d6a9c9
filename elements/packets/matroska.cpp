// Matroska with one video track. The elements are those of RFC 9559, and a fragment is a cluster.
#include <algorithm>
#include <bit>

#include "elements/packets/big_endian.hpp"
#include "elements/packets/container.hpp"

namespace ocellus {
namespace {

enum class Ebml : std::uint32_t {
  header = 0x1A45DFA3,
  doc_type = 0x4282,
  doc_type_version = 0x4287,
  doc_type_read_version = 0x4285,
  void_element = 0xEC,
  segment = 0x18538067,
  seek_head = 0x114D9B74,
  seek = 0x4DBB,
  seek_id = 0x53AB,
  seek_position = 0x53AC,
  info = 0x1549A966,
  timestamp_scale = 0x2AD7B1,
  duration = 0x4489,
  date_utc = 0x4461,
  muxing_app = 0x4D80,
  writing_app = 0x5741,
  tracks = 0x1654AE6B,
  track_entry = 0xAE,
  track_number = 0xD7,
  track_uid = 0x73C5,
  track_type = 0x83,
  flag_lacing = 0x9C,
  codec_id = 0x86,
  codec_private = 0x63A2,
  video = 0xE0,
  pixel_width = 0xB0,
  pixel_height = 0xBA,
  display_width = 0x54B0,
  display_height = 0x54BA,
  cluster = 0x1F43B675,
  timestamp = 0xE7,
  simple_block = 0xA3,
  cues = 0x1C53BB6B,
  cue_point = 0xBB,
  cue_time = 0xB3,
  cue_track_positions = 0xB7,
  cue_track = 0xF7,
  cue_cluster_position = 0xF1,
};

constexpr std::int64_t video_track = 1;
/// A size in eight bytes starts with this marker. If all its other bits are set, it is unknown.
constexpr std::int64_t size_marker = std::int64_t{1} << 56;

std::string id_bytes(Ebml id) {
  const auto number = static_cast<std::uint32_t>(id);
  return big_endian(number, (static_cast<int>(std::bit_width(number)) + 7) / 8);
}

/// Sizes and numbers always take eight bytes, so that the header's size never changes.
std::string element_start(Ebml id, std::int64_t size) {
  return id_bytes(id) + big_endian(size_marker | size, 8);
}
std::string element(Ebml id, const std::string& body) { return element_start(id, std::ssize(body)) + body; }
std::string element(Ebml id, std::int64_t number) { return element(id, big_endian(number, 8)); }

std::int64_t milliseconds(std::int64_t ticks) {
  return (ticks * 1000 + ticks_per_second / 2) / ticks_per_second;
}

std::string file_type() {
  return element(Ebml::header, element(Ebml::doc_type, "matroska") + element(Ebml::doc_type_version, 2) +
                                   element(Ebml::doc_type_read_version, 2));
}

/// Positions count from the start of the segment's contents.
std::int64_t in_segment(std::int64_t position) {
  static const std::int64_t start = std::ssize(file_type() + element_start(Ebml::segment, 0));
  return position - start;
}

/// Points at the index. Until that is written, a void keeps its place.
std::string seek_head(const FileLayout& layout) {
  std::string head = element(Ebml::seek_head,
                             element(Ebml::seek, element(Ebml::seek_id, id_bytes(Ebml::cues)) +
                                                     element(Ebml::seek_position, in_segment(layout.size))));
  if (layout.index_size > 0) return head;
  return element(Ebml::void_element,
                 std::string(head.size() - element_start(Ebml::void_element, 0).size(), '\0'));
}

std::string track_entry(const PacketFormat& format) {
  using enum PacketFormat::Codec;
  constexpr std::int64_t is_video = 1;
  const PacketFormat::Picture& picture = format.picture;
  const std::string codec =
      picture.codec == jpeg
          ? element(Ebml::codec_id, "V_MJPEG")
          : element(Ebml::codec_id, picture.codec == h264 ? "V_MPEG4/ISO/AVC" : "V_MPEGH/ISO/HEVC") +
                element(Ebml::codec_private, format.configuration);
  const std::int64_t shown_width = std::int64_t{picture.width} * picture.pixel_width / picture.pixel_height;
  const std::string size =
      element(Ebml::pixel_width, picture.width) + element(Ebml::pixel_height, picture.height) +
      element(Ebml::display_width, shown_width) + element(Ebml::display_height, picture.height);
  return element(Ebml::track_entry,
                 element(Ebml::track_number, video_track) + element(Ebml::track_uid, video_track) +
                     element(Ebml::track_type, is_video) + element(Ebml::flag_lacing, std::int64_t{0}) +
                     codec + element(Ebml::video, size));
}

std::string matroska_header(const FileLayout& layout) {
  constexpr std::int64_t nanoseconds_from_1970_to_2001 = std::int64_t{978'307'200} * 1'000'000'000;
  const auto duration = static_cast<double>(std::max<std::int64_t>(milliseconds(layout.duration), 1));
  const std::string info = element(Ebml::timestamp_scale, 1'000'000) +
                           element(Ebml::duration, std::bit_cast<std::int64_t>(duration)) +
                           element(Ebml::date_utc, layout.utc - nanoseconds_from_1970_to_2001) +
                           element(Ebml::muxing_app, "Ocellus") + element(Ebml::writing_app, layout.mark);
  const std::int64_t size =
      layout.index_size > 0 ? in_segment(layout.size + layout.index_size) : size_marker - 1;
  return file_type() + element_start(Ebml::segment, size) + seek_head(layout) + element(Ebml::info, info) +
         element(Ebml::tracks, track_entry(*layout.format));
}

Fragment matroska_fragment(const FileLayout& layout, std::span<const Sample> samples) {
  // A block's time is a signed 16-bit offset from its cluster's.
  constexpr std::int64_t max_offset = 32767;
  constexpr std::int64_t track_number_byte = 0x80 | video_track;
  constexpr std::int64_t key_frame_flag = 0x80;
  Fragment fragment{.end = layout.duration};
  while (!samples.empty()) {
    const std::int64_t start = milliseconds(samples.front().time);
    std::string cluster = element(Ebml::timestamp, start);
    for (; !samples.empty(); samples = samples.subspan(1)) {
      const Sample& sample = samples.front();
      const std::int64_t offset = milliseconds(sample.time) - start;
      if (offset > max_offset || offset < -max_offset) break;
      cluster += element_start(Ebml::simple_block, 4 + sample.size()) + big_endian(track_number_byte, 1) +
                 big_endian(offset, 2) + big_endian(sample.is_key ? key_frame_flag : 0, 1);
      cluster.append(sample.prefix).append(sample.data);
      fragment.end = std::max(fragment.end, sample.time + sample.duration);
    }
    fragment.bytes.append(element_start(Ebml::cluster, std::ssize(cluster))).append(cluster);
  }
  return fragment;
}

std::string matroska_index(const FileLayout& layout) {
  std::string points;
  for (const FileLayout::SeekPoint& point : layout.seek_points) {
    const std::string place = element(Ebml::cue_track, video_track) +
                              element(Ebml::cue_cluster_position, in_segment(point.position));
    points += element(Ebml::cue_point, element(Ebml::cue_time, milliseconds(point.time)) +
                                           element(Ebml::cue_track_positions, place));
  }
  return element(Ebml::cues, points);
}

}  // namespace

Container matroska_container() { return {matroska_header, matroska_fragment, matroska_index}; }

}  // namespace ocellus
