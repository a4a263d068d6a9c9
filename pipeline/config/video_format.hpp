#pragma once

#include <filesystem>
#include <string>

namespace ocellus::pipeline {

struct VideoFormat {
  /// The GStreamer muxer, or for a still image its encoder.
  std::string element;
  bool is_still = false;
};

/// The format that a video output's file extension asks for. An unknown extension is an Error.
VideoFormat video_format(const std::filesystem::path& file);

}  // namespace ocellus::pipeline
