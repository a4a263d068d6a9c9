// Remembers which series of files this process has written to, for longer than their writers last. Each
// pattern is one stream's; see FilePattern::of_stream().
#pragma once

#include <cstdint>
#include <optional>

#include "elements/support/files/file_pattern.hpp"
#include "ocellus/api.h"

namespace OCELLUS_PRIVATE ocellus {

/// `until` is the capture time that the files now reach, in nanoseconds since the Unix epoch, if that
/// matters.
void note_series_written(const FilePattern& pattern, std::int64_t until = 0);
/// Returns nothing if no file has been written.
std::optional<std::int64_t> series_written_until(const FilePattern& pattern);

}  // namespace ocellus
