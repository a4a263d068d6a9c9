#include "pipeline/supervise/truncation.hpp"

#include <glib.h>

#include <algorithm>
#include <array>
#include <bit>
#include <fstream>

#include "runtime/core/check.hpp"

namespace ocellus::pipeline {
namespace {

/// These formats are a series of chunks. A ChunkSize function reads a chunk's size from its first 16 bytes.
/// The size includes the header, and is 0 if it is unknown.
using ChunkSize = std::uint64_t (*)(std::string_view header);

std::uint64_t big_endian(std::string_view bytes) {
  std::uint64_t value = 0;
  for (const char byte : bytes) value = value << 8U | static_cast<unsigned char>(byte);
  return value;
}

std::uint64_t riff_size(std::string_view header) {
  if (!header.starts_with("RIFF")) return 0;
  const std::uint64_t size = GUINT32_SWAP_LE_BE(big_endian(header.substr(4, 4)));
  // Programs that write to a pipe leave a number near 2^31 or 2^32 here.
  return (size & 0x7fffffffU) >= 0x7fff0000U ? 0 : size + 8;
}

std::uint64_t mp4_size(std::string_view header) {
  // Some cameras append data of their own, which is not an MP4 box.
  constexpr std::array<std::string_view, 9> boxes{"ftyp", "moov", "mdat", "moof", "free",
                                                  "skip", "wide", "uuid", "sidx"};
  if (std::ranges::count(boxes, header.substr(4, 4)) == 0) return 0;
  const std::uint64_t size = big_endian(header.substr(0, 4));
  return size == 1 ? big_endian(header.substr(8, 8)) : size;
}

constexpr std::string_view ebml_id = "\x1a\x45\xdf\xa3";
constexpr std::string_view segment_id = "\x18\x53\x80\x67";

std::uint64_t matroska_size(std::string_view header) {
  if ((!header.starts_with(ebml_id) && !header.starts_with(segment_id)) || header[4] == 0) return 0;
  const unsigned length = std::countl_zero(static_cast<unsigned char>(header[4])) + 1;
  const std::uint64_t unknown = (std::uint64_t{1} << (7 * length)) - 1;
  const std::uint64_t size = big_endian(header.substr(4, length)) & unknown;
  return size == unknown ? 0 : 4 + length + size;
}

constexpr std::string_view png_signature = "\x89PNG\r\n\x1a\n";

std::uint64_t png_size(std::string_view header) {
  if (header.starts_with(png_signature)) return png_signature.size();
  return header.substr(4, 4) == "IEND" ? 0 : big_endian(header.substr(0, 4)) + 12;
}

/// A JPEG does not state the size of its scan data, which ends with a marker that cannot occur inside it.
void expect_end_of_jpeg(std::istream& file) {
  constexpr int start_of_scan = 0xda;
  constexpr int end_of_image = 0xd9;
  // Segments are skipped whole, as a thumbnail inside one has its own end marker.
  for (file.seekg(2); file.get() == 0xff && file.get() != start_of_scan;) {
    const int high = file.get();
    file.ignore(std::max(0, high * 256 + file.get() - 2));
  }
  while (file.ignore(std::numeric_limits<std::streamsize>::max(), 0xff)) {
    if (file.peek() == end_of_image) return;
  }
  fail("the file is truncated: expected the marker that ends a JPEG, found none");
}

ChunkSize format_of(std::string_view header) {
  if (header.starts_with(png_signature)) return png_size;
  if (header.starts_with("RIFF")) return riff_size;
  return header.starts_with(ebml_id) ? matroska_size : mp4_size;
}

}  // namespace

void expect_whole_file(const std::filesystem::path& path) {
  std::error_code not_regular;
  const std::uint64_t size = std::filesystem::file_size(path, not_regular);
  if (not_regular) return;
  std::ifstream file(path, std::ios::binary);
  std::string header(16, '\0');
  ChunkSize chunk_size = nullptr;
  for (std::uint64_t at = 0; file.seekg(static_cast<std::streamoff>(at)).read(header.data(), 16);) {
    if (at == 0 && header.starts_with("\xff\xd8\xff")) return expect_end_of_jpeg(file);
    if (at == 0) chunk_size = format_of(header);
    const std::uint64_t chunk = chunk_size(header);
    if (chunk == 0) return;
    // Allow 8 bytes of slack: muxers disagree about whether the size includes the header.
    check(chunk <= size - at + 8, "the file is truncated: expected at least {} bytes, found {}", at + chunk,
          size);
    at += chunk;
  }
}

}  // namespace ocellus::pipeline
