// The progress line that `ocellus run` shows while it runs, and the summary that it prints at the end.
#pragma once

#include "ocellus/results.hpp"
#include "pipeline/config/config.hpp"
#include "pipeline/supervise/watch.hpp"

namespace ocellus::command {

/// Formats a count with its noun, such as "1 source" or "2 sources".
std::string counted(std::int64_t count, std::string_view noun);
std::string progress_line(const std::vector<SourceStatus>& streams, bool is_audio);
void report_summary(const pipeline::Source& source, const SourceStatus& status,
                    const std::map<std::string, Zone>& zones);

}  // namespace ocellus::command
