// A camera's results and videos cannot be computed again, so no later run replaces or deletes them.
#pragma once

#include "pipeline/config/config.hpp"

namespace ocellus::pipeline {

/// If any source is not a file, or is a file that replaces a camera, makes every source keep what the files
/// of its outputs and `publish` steps already hold. It applies to all sources because they may share a file.
void keep_earlier_results(std::vector<Source>& sources);

}  // namespace ocellus::pipeline
