#pragma once

#include "pipeline/config/config.hpp"
#include "pipeline/config/reader.hpp"

namespace ocellus::pipeline {

/// Records an error for each key in the `sources` map that has no effect on its kind of source, and for a
/// placeholder such as {stream} in a source's path. An address from a variable or from LoadOptions::sources
/// may be of any kind, so that a video file can replace a camera.
void check_source_keys(const Yaml& sources, bool is_audio, const LoadOptions& options, Reader& reader);

}  // namespace ocellus::pipeline
