#pragma once

#include "elements/meta/standard/standard.hpp"

namespace ocellus {

/// Adds what the frame's standard metas say to its results. An object that is there already, by an earlier
/// import or because the metas were exported from it, only gains the track and the attributes that it lacks.
void adopt_standard_results(const StandardResults& found, const Frame& frame);

}  // namespace ocellus
