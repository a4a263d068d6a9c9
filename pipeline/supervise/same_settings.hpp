#pragma once

#include "pipeline/config/config.hpp"

namespace ocellus::pipeline {

/// Whether a source that runs with `a` may go on running when a reload changes its configuration to `b`. For
/// a folder, that does not depend on which files it has.
bool has_same_settings(const Source& a, const Source& b);

}  // namespace ocellus::pipeline
