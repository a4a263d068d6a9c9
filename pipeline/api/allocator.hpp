// Keeps the resident memory of a long run flat under glibc's malloc, in the command and in applications.
#pragma once

#include <thread>

#include "ocellus/api.h"

namespace OCELLUS_PRIVATE ocellus {

/// Limits resident memory. By default glibc creates up to eight malloc arenas per core, and the free space at
/// the end of each stays resident even after malloc_trim().
void use_one_arena_per_core();
/// Returns free memory to the system. Each reconnection starts new threads, and glibc would otherwise keep
/// the memory that the old threads freed in each arena.
void release_free_memory();
/// Starts a thread that does so every few seconds. Any number of them together do it no more often.
std::jthread keep_releasing_free_memory();

}  // namespace ocellus
