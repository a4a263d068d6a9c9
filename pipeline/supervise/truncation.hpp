#pragma once

#include <filesystem>

namespace ocellus::pipeline {

/// An error if an AVI, WAV, MP4, Matroska, PNG or JPEG file is shorter than it says itself. Decoders play
/// such a file as far as it goes and then end as if all were well. Other files, and unfinished recordings
/// that state no size, pass.
void expect_whole_file(const std::filesystem::path& path);

}  // namespace ocellus::pipeline
