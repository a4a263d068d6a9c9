// The file descriptors of a process that runs many sources for a long time.
#pragma once

#include <string>

namespace ocellus::command {

/// Each source needs a few descriptors, and the usual soft limit is 1024.
void raise_open_file_limit();
/// Prints a source's log line. Running out of descriptors makes many sources fail in many ways, so of all
/// those messages only the first is reported, with the limit. Thread-safe.
void report_source_message(const std::string& line);

}  // namespace ocellus::command
