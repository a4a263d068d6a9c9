// Tells who wrote a file from the text near its ends.
#pragma once

#include <filesystem>
#include <string_view>

#include "ocellus/api.h"

namespace OCELLUS_PRIVATE ocellus {

/// A live source's videos and snapshots have this in their header. They cannot be made again, so no run on a
/// recording replaces or deletes them.
inline constexpr const char* live_mark = "Ocellus-live-source";
/// The snapshots and copied video of any other source have this. Retention deletes no file without a mark.
inline constexpr const char* file_source_mark = "Ocellus-file-source";

/// Whether the text is in the first, or the last, 64 KiB of a regular file.
bool has_near_start(const std::filesystem::path& file, std::string_view text);
bool has_near_end(const std::filesystem::path& file, std::string_view text);

}  // namespace ocellus
