#pragma once

#include <cstdint>
#include <filesystem>

namespace ocellus::pipeline {

/// How many bytes of an unfinished MP4 or Matroska file a player can read; 0 if they hold no whole frame.
/// FFmpeg refuses a whole MP4 file that ends within a fragment's header, as a full disk may leave it.
std::uintmax_t playable_length(const std::filesystem::path& video);

}  // namespace ocellus::pipeline
