#include "pipeline/outputs/playable_part.hpp"

#include <algorithm>
#include <bit>
#include <fstream>
#include <string>

#include "pipeline/config/video_format.hpp"

namespace ocellus::pipeline {
namespace {

std::string read_text(std::istream& file, std::size_t bytes) {
  std::string text(bytes, '\0');
  file.read(text.data(), std::ssize(text));
  return text;
}

/// Appends that many bytes of the file to `number`.
std::uintmax_t read_big_endian(std::istream& file, int bytes, std::uintmax_t number = 0) {
  for (int i = 0; i < bytes; ++i) number = number << 8U | static_cast<std::uint8_t>(file.get());
  return number;
}

/// Up to the end of the last whole `mdat` box. A box starts with its length and its type, and each `trun` box
/// within a fragment's header counts its frames (ISO/IEC 14496-12).
PlayablePart whole_fragments(std::istream& file, std::uintmax_t size) {
  constexpr std::uintmax_t header_length = 8;
  PlayablePart part;
  std::int64_t frames = 0;
  std::uintmax_t position = 0;
  while (file.seekg(static_cast<std::streamoff>(position))) {
    const std::uintmax_t length = read_big_endian(file, 4);
    const std::string type = read_text(file, 4);
    if (!file || length <= header_length || position + length > size) break;
    position += type == "moof" || type == "traf" ? header_length : length;
    if (type == "trun") frames += static_cast<std::int64_t>(read_big_endian(file.ignore(4), 4));
    if (type == "mdat") part = {position, frames};
  }
  part.has_torn_end = position != size || frames != part.frames;
  return part;
}

/// The leading zeros of an EBML length's first byte say how many bytes follow (RFC 8794).
std::uintmax_t read_ebml_length(std::istream& file) {
  const auto first = static_cast<std::uint8_t>(file.get());
  return read_big_endian(file, std::countl_zero(first), first - std::bit_floor(first));
}

/// Players read a Matroska file up to wherever it ends. Each frame is a block in a cluster, or in a block
/// group there (RFC 9559).
PlayablePart whole_blocks(std::istream& file, std::uintmax_t size) {
  enum Id : std::uint32_t { block_group = 0xA0, block = 0xA1, simple_block = 0xA3, cluster = 0x1F43B675 };
  const std::size_t first_cluster = read_text(file, 8192).find("\x1f\x43\xb6\x75");
  if (first_cluster == std::string::npos) return {};
  file.clear();
  std::int64_t frames = 0;
  for (std::uintmax_t position = first_cluster; file.seekg(static_cast<std::streamoff>(position));) {
    const auto first = static_cast<std::uint8_t>(file.get());
    const std::uintmax_t id = read_big_endian(file, std::countl_zero(first), first);
    const std::uintmax_t length = read_ebml_length(file);
    if (!file) break;
    position = static_cast<std::uintmax_t>(file.tellg());
    if (id == cluster || id == block_group) continue;
    if (length > size - std::min(position, size)) break;
    position += length;
    if (id == block || id == simple_block) ++frames;
  }
  return {frames > 0 ? size : 0, frames};
}

}  // namespace

PlayablePart playable_part(const std::filesystem::path& video) {
  std::error_code missing;
  const std::uintmax_t size = file_size(video, missing);
  if (missing) return {};
  std::ifstream file(video, std::ios::binary);
  return video_format(video).element == "matroskamux" ? whole_blocks(file, size)
                                                      : whole_fragments(file, size);
}

}  // namespace ocellus::pipeline
