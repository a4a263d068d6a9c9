#pragma once

#include <cstdint>
#include <filesystem>

namespace ocellus::pipeline {

/// The leading part of a video file that a player can read. Both numbers are 0 if it holds no whole frame.
struct PlayablePart {
  std::uintmax_t bytes = 0;
  std::int64_t frames = 0;
  /// True if the file ends within a later fragment, and so must be cut back to `bytes`.
  bool has_torn_end = false;
};

/// Reads a Matroska or fragmented MP4 file, which may be unfinished. FFmpeg refuses a whole MP4 file that
/// ends within a fragment's header, as a full disk may leave it.
PlayablePart playable_part(const std::filesystem::path& video);

}  // namespace ocellus::pipeline
