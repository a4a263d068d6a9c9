#pragma once

#include <string>

#include "models/support/yaml.hpp"

namespace ocellus::pipeline {

/// What the monitor's page needs to add a drawn shape to a source's `set`, as JSON: that `set`, and the
/// shapes of the pipeline's steps. `file` is the pipeline file as it is written, so its variables are not
/// expanded. The settings of a step that has a password are left out.
std::string source_settings_json(const Yaml& file, const std::string& source);

}  // namespace ocellus::pipeline
