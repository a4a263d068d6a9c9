// The file descriptors and the memory of a process that runs many sources for a long time.
#pragma once

#include <string>

namespace ocellus::command {

/// Each source needs a few descriptors, and the usual soft limit is 1024.
void raise_open_file_limit();
/// Prints a source's log line. Running out of descriptors makes many sources fail in many ways, so of all
/// those messages only the first is reported, with the limit. Thread-safe.
void report_source_message(const std::string& line);

/// Limits resident memory. By default glibc creates up to eight malloc arenas per core, and the free space at
/// the end of each stays resident even after malloc_trim().
void use_one_arena_per_core();
/// Returns free memory to the system. Each reconnection starts new threads, and glibc would otherwise keep
/// the memory that the old threads freed in each arena.
void release_free_memory();

}  // namespace ocellus::command
