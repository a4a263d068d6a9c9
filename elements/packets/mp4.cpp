// Fragmented MP4 with one video track. The boxes and their fields are those of ISO/IEC 14496-12.
#include <algorithm>
#include <array>

#include "elements/packets/big_endian.hpp"
#include "elements/packets/container.hpp"

namespace ocellus {
namespace {

std::string u16(std::int64_t number) { return big_endian(number, 2); }
std::string u32(std::int64_t number) { return big_endian(number, 4); }
std::string u64(std::int64_t number) { return big_endian(number, 8); }
std::string zeros(std::size_t count) { return std::string(count, '\0'); }

constexpr std::int64_t box_header_size = 8;
constexpr std::int64_t track_id = 1;
/// 1.0 as a 16.16 fixed-point number.
constexpr std::int64_t fixed_one = 0x10000;

std::string box(const char* type, const std::string& body) {
  return u32(box_header_size + std::ssize(body)) + type + body;
}

std::string full_box(const char* type, int version, int flags, const std::string& body) {
  return box(type, big_endian(version, 1) + big_endian(flags, 3) + body);
}

std::string rotation_matrix(int quarter_turns) {
  constexpr std::array<std::int64_t, 4> cosines{fixed_one, 0, -fixed_one, 0};
  const std::int64_t cosine = cosines.at(static_cast<std::size_t>(quarter_turns));
  const std::int64_t sine = cosines.at(static_cast<std::size_t>(quarter_turns + 3) % 4);
  return u32(cosine) + u32(sine) + u32(0) + u32(-sine) + u32(cosine) + zeros(12) + u32(0x40000000);
}

std::string sample_entry(const PacketFormat& format) {
  constexpr std::int64_t resolution = 72 * fixed_one;
  constexpr std::int64_t colour_depth = 24;
  const PacketFormat::Picture& picture = format.picture;
  const std::string fields = zeros(6) + u16(1) + zeros(16) + u16(picture.width) + u16(picture.height) +
                             u32(resolution) + u32(resolution) + zeros(4) + u16(1) + zeros(32) +
                             u16(colour_depth) + u16(-1);
  const std::string shape = box("pasp", u32(picture.pixel_width) + u32(picture.pixel_height));
  switch (picture.codec) {
    case PacketFormat::Codec::h264: return box("avc1", fields + box("avcC", format.configuration) + shape);
    case PacketFormat::Codec::h265: return box("hvc1", fields + box("hvcC", format.configuration) + shape);
    case PacketFormat::Codec::jpeg: break;
  }
  return box("jpeg", fields + shape);
}

/// The sample tables are empty, as every sample is in a fragment.
std::string media_information(const PacketFormat& format) {
  constexpr int is_in_this_file = 1;
  const std::string tables = full_box("stsd", 0, 0, u32(1) + sample_entry(format)) +
                             full_box("stts", 0, 0, u32(0)) + full_box("stsc", 0, 0, u32(0)) +
                             full_box("stsz", 0, 0, u32(0) + u32(0)) + full_box("stco", 0, 0, u32(0));
  return box("minf",
             full_box("vmhd", 0, 1, zeros(8)) +
                 box("dinf", full_box("dref", 0, 0, u32(1) + full_box("url ", 0, is_in_this_file, ""))) +
                 box("stbl", tables));
}

std::string mp4_header(const FileLayout& layout) {
  constexpr std::int64_t seconds_from_1904_to_1970 = 2'082'844'800;
  constexpr int is_enabled_in_movie = 3;
  constexpr std::int64_t undetermined_language = 0x55c4;
  constexpr std::int64_t full_volume = 0x100;
  const PacketFormat::Picture& picture = layout.format->picture;
  const std::string created = u64(layout.utc / 1'000'000'000 + seconds_from_1904_to_1970);
  const std::string timing = created + created + u32(ticks_per_second) + u64(0);

  const std::string movie = full_box("mvhd", 1, 0,
                                     timing + u32(fixed_one) + u16(full_volume) + zeros(10) +
                                         rotation_matrix(0) + zeros(24) + u32(track_id + 1));
  const std::int64_t shown_width = fixed_one * picture.width * picture.pixel_width / picture.pixel_height;
  const std::string track = full_box("tkhd", 1, is_enabled_in_movie,
                                     created + created + u32(track_id) + zeros(4) + u64(0) + zeros(16) +
                                         rotation_matrix(picture.quarter_turns) + u32(shown_width) +
                                         u32(fixed_one * picture.height));
  const std::string media = full_box("mdhd", 1, 0, timing + u16(undetermined_language) + zeros(2)) +
                            full_box("hdlr", 0, 0, zeros(4) + "vide" + zeros(12) + layout.mark + zeros(1)) +
                            media_information(*layout.format);
  const std::string fragments = full_box("mehd", 1, 0, u64(layout.duration)) +
                                full_box("trex", 0, 0, u32(track_id) + u32(1) + zeros(12));
  return box("ftyp", "iso5" + u32(0) + "iso5iso6mp41") +
         box("moov", movie + box("trak", track + box("mdia", media)) + box("mvex", fragments));
}

/// The decoding time of each sample, and the fragment's end. They are the presentation times in order, so a
/// reordered frame has a negative offset, but they go on from `start` without a gap and always increase.
std::vector<std::int64_t> decoding_times(std::span<const Sample> samples, std::int64_t start) {
  std::vector<std::int64_t> times;
  for (const Sample& sample : samples) times.push_back(sample.time);
  std::ranges::sort(times);
  times.push_back(times.back() + samples.back().duration);
  times.front() = start;
  for (std::size_t i = 1; i < times.size(); ++i) times[i] = std::max(times[i], times[i - 1] + 1);
  return times;
}

Fragment mp4_fragment(const FileLayout& layout, std::span<const Sample> samples) {
  constexpr int default_base_is_moof = 0x020000;
  // The run has a data offset, and each sample a duration, a size, flags and a composition offset.
  constexpr int run_fields = 0xf01;
  constexpr std::int64_t key_frame_flags = 0x02000000;
  constexpr std::int64_t other_frame_flags = 0x01010000;
  const std::vector<std::int64_t> times = decoding_times(samples, layout.duration);
  std::string table;
  std::int64_t data_size = 0;
  for (std::size_t i = 0; i < samples.size(); ++i) {
    table += u32(times[i + 1] - times[i]) + u32(samples[i].size()) +
             u32(samples[i].is_key ? key_frame_flags : other_frame_flags) + u32(samples[i].time - times[i]);
    data_size += samples[i].size();
  }
  const auto header = [&](std::int64_t data_offset) {
    const std::string track =
        full_box("tfhd", 0, default_base_is_moof, u32(track_id)) +
        full_box("tfdt", 1, 0, u64(times.front())) +
        full_box("trun", 1, run_fields, u32(std::ssize(samples)) + u32(data_offset) + table);
    return box("moof", full_box("mfhd", 0, 0, u32(layout.fragments + 1)) + box("traf", track));
  };
  std::string bytes =
      header(std::ssize(header(0)) + box_header_size) + u32(box_header_size + data_size) + "mdat";
  bytes.reserve(bytes.size() + static_cast<std::size_t>(data_size));
  for (const Sample& sample : samples) bytes.append(sample.prefix).append(sample.data);
  return {std::move(bytes), times.back()};
}

}  // namespace

Container mp4_container() {
  return {mp4_header, mp4_fragment, [](const FileLayout& /*layout*/) { return std::string(); }};
}

}  // namespace ocellus
