// Checks `record` and `clip`, the outputs that copy a source's compressed video.
#pragma once

#include "pipeline/config/config.hpp"
#include "pipeline/config/reader.hpp"

namespace ocellus::pipeline {

/// Records an error for each such output whose source has nothing to copy, or redacts what the copy would
/// show. Adds a note for a `record-uri` that nothing reads.
void check_copies(Config& config, Reader& reader);

}  // namespace ocellus::pipeline
