// Records which files publishers have opened. A file is truncated only the first time, so its contents
// survive when a source restarts, or shares the file with a source that has ended.
#pragma once

#include <filesystem>

#include "ocellus/api.h"

namespace OCELLUS_PRIVATE ocellus {

/// Returns the canonical path of a file, whether or not it exists yet.
std::filesystem::path file_identity(const std::filesystem::path& path);
/// Records that the file is being opened, and returns true the first time.
bool mark_opened(const std::filesystem::path& path);
/// Forgets that the file was opened, so that a new run in the same process truncates it as a new process
/// would.
void forget_opened_file(const std::filesystem::path& path);

}  // namespace ocellus
