#pragma once

#include <filesystem>

namespace ocellus::pipeline {

/// Throws an Error if an AVI, WAV, MP4, Matroska, PNG or JPEG file is truncated. Decoders play such a file as
/// far as it goes and then report a normal end of stream. Other formats, and unfinished recordings whose
/// headers state no size, are accepted.
void expect_whole_file(const std::filesystem::path& path);

}  // namespace ocellus::pipeline
