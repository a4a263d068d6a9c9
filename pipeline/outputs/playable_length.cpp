#include "pipeline/outputs/playable_length.hpp"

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

/// The end of the last whole `mdat` box. A box starts with its length and its type (ISO/IEC 14496-12). A file
/// that is not fragmented has no valid length there until it is finished.
std::uintmax_t end_of_last_fragment(std::istream& file, std::uintmax_t size) {
  std::uintmax_t playable = 0;
  for (std::uintmax_t position = 0; file.seekg(static_cast<std::streamoff>(position));) {
    const std::uintmax_t length = read_big_endian(file, 4);
    const std::string type = read_text(file, 4);
    position += length;
    if (!file || length <= 8 || position > size) break;
    if (type == "mdat") playable = position;
  }
  return playable;
}

/// The leading zeros of an EBML length's first byte say how many bytes follow (RFC 8794).
std::uintmax_t read_ebml_length(std::istream& file) {
  const auto first = static_cast<std::uint8_t>(file.get());
  return read_big_endian(file, std::countl_zero(first), first - std::bit_floor(first));
}

/// Players read a Matroska file up to wherever it ends, so only its first block matters.
bool has_whole_block(std::istream& file, std::uintmax_t size) {
  const std::size_t cluster = read_text(file, 8192).find("\x1f\x43\xb6\x75");
  if (cluster == std::string::npos) return false;
  file.clear();
  file.seekg(static_cast<std::streamoff>(cluster) + 4);
  read_ebml_length(file);
  // Only numbers, such as the timestamp, come before the block. Each element here has an id of one byte.
  while (file.ignore()) {
    const std::uintmax_t length = read_ebml_length(file);
    if (length > sizeof(std::uint64_t))
      return file && static_cast<std::uintmax_t>(file.tellg()) + length <= size;
    file.ignore(static_cast<std::streamsize>(length));
  }
  return false;
}

}  // namespace

std::uintmax_t playable_length(const std::filesystem::path& video) {
  std::error_code missing;
  const std::uintmax_t size = file_size(video, missing);
  if (missing) return 0;
  std::ifstream file(video, std::ios::binary);
  if (video_format(video).element != "matroskamux") return end_of_last_fragment(file, size);
  return has_whole_block(file, size) ? size : 0;
}

}  // namespace ocellus::pipeline
