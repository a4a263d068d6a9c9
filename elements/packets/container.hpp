// The bytes of a video file that grows by whole fragments, and plays after each. GStreamer's muxers cannot be
// told to write what they hold, nor undo a write to a full disk.
#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

#include "elements/packets/packet.hpp"

namespace ocellus {

/// Times in a file count from its first frame, in this many ticks a second.
inline constexpr std::int64_t ticks_per_second = 90'000;

struct Sample {
  /// Parameter sets that go in front of the data.
  std::string_view prefix;
  std::string_view data;
  std::int64_t time = 0;
  std::int64_t duration = 0;
  bool is_key = false;

  std::int64_t size() const { return std::ssize(prefix) + std::ssize(data); }
};

/// What a file holds so far.
struct FileLayout {
  /// A fragment that starts with a key frame.
  struct SeekPoint {
    std::int64_t time = 0;
    std::int64_t position = 0;
  };

  std::shared_ptr<const PacketFormat> format;
  /// When the first frame was captured, in nanoseconds since the Unix epoch.
  std::int64_t utc = 0;
  /// Says who wrote the file.
  std::string mark;
  /// The bytes up to the end of the last fragment, and those of the index after it, once that is written.
  std::int64_t size = 0;
  std::int64_t index_size = 0;
  std::int64_t fragments = 0;
  std::int64_t duration = 0;
  std::vector<SeekPoint> seek_points;
};

struct Fragment {
  std::string bytes;
  /// The file's duration with this fragment.
  std::int64_t end = 0;
};

struct Container {
  /// The header's size does not change as the file grows, so it can be written again.
  std::string (*header)(const FileLayout& layout);
  /// The samples are in decoding order.
  Fragment (*fragment)(const FileLayout& layout, std::span<const Sample> samples);
  /// What ends a complete file.
  std::string (*index)(const FileLayout& layout);
};

Container mp4_container();
Container matroska_container();
/// Chooses by the extension, and throws for an unknown one.
Container container_for(const std::filesystem::path& file);

}  // namespace ocellus
