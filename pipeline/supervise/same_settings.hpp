#pragma once

#include "pipeline/config/config.hpp"

namespace ocellus::pipeline {

/// Whether a source may go on running when a reload gives it the other's configuration. For a folder, that
/// does not depend on which files it has.
bool has_same_settings(const Source& a, const Source& b);

}  // namespace ocellus::pipeline
