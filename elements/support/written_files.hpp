// The files that publishers have opened. Only the first opening empties one, so a source that restarts, or
// that shares a file with one that has ended, keeps what is there.
#pragma once

#include <filesystem>

#include "ocellus/api.h"

namespace OCELLUS_PRIVATE ocellus {

/// One spelling for each file, whether it exists yet or not.
std::filesystem::path file_identity(const std::filesystem::path& path);
/// Returns whether this is the file's first opening.
bool note_opening(const std::filesystem::path& path);
/// For a new run in the same process, which starts its files afresh as a new process would.
void forget_openings(const std::filesystem::path& path);

}  // namespace ocellus
