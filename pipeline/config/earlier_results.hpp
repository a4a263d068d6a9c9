// What a camera gave cannot be computed again, so no run replaces or deletes it.
#pragma once

#include "pipeline/config/config.hpp"

namespace ocellus::pipeline {

/// If any source is not a file, or stands in for one that is not, makes all of them keep what their outputs
/// and `publish` steps hold. They all do, because they may share a file.
void keep_earlier_results(std::vector<Source>& sources);

}  // namespace ocellus::pipeline
