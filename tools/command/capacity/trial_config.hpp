// Turns a site's configuration into one that costs the same, and can run beside the site itself.
#pragma once

#include <set>

#include "pipeline/config/config.hpp"

namespace ocellus::command {

/// Afterwards the configuration writes only inside `folder`, serves nothing and sends nothing. A folder of
/// files is replaced by its first file. Returns a line for each part that is left out or costs less now.
/// Throws if a source cannot be read without taking its data from the site.
std::set<std::string> isolate_for_trial(pipeline::Config& config, const std::filesystem::path& folder);

}  // namespace ocellus::command
