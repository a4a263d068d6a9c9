// Turns a configuration into one for `ocellus capacity` to measure. It costs the same CPU time, and does not
// disturb an `ocellus run` of the original.
#pragma once

#include <set>

#include "pipeline/config/config.hpp"

namespace ocellus::command {

/// Afterwards the configuration writes only inside `folder`, serves nothing and sends nothing. A folder of
/// files is replaced by its first file. Returns a line for each part that is left out or costs less now.
/// Throws if a source cannot be read without taking its data from another reader, as with a named pipe.
std::set<std::string> isolate_for_trial(pipeline::Config& config, const std::filesystem::path& folder);

}  // namespace ocellus::command
