// The text that tells a user why a source could not be read.
#pragma once

#include "pipeline/config/config.hpp"

namespace ocellus::pipeline {

/// Throws an Error unless the source's file, if it has one, can be read.
void expect_readable_file(const Source& source);
/// Why a source that has stopped counts as failed: its file is truncated, or else its ocellussrc posted
/// `reader_error`, or else it gave no frame. It is empty if the source simply reached its end.
std::string source_failure(const Source& source, const std::string& reader_error, bool gave_frames);

}  // namespace ocellus::pipeline
