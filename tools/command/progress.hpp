// The progress line that `ocellus run` shows while it runs.
#pragma once

#include "pipeline/supervise/supervisor.hpp"

namespace ocellus::command {

/// Formats a count with its noun, such as "1 source" or "2 sources".
std::string counted(std::int64_t count, std::string_view noun);
/// Such as "40 frames in 2.0 s (20.0 fps)".
std::string throughput_text(const SourceStatus& status, bool is_audio);
/// `streams` are the sources that are not folders, and `elapsed` is the length of the run so far, in seconds.
std::string progress_line(const std::vector<SourceStatus>& streams, const pipeline::FileProgress& files,
                          double elapsed, bool is_audio);

}  // namespace ocellus::command
