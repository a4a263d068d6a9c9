#pragma once

#include "elements/meta/standard/standard.hpp"

namespace ocellus {

/// Merges what was read from the standard metas into the frame's results. An object that is already there,
/// from an earlier import or because the metas were exported from it, only gains the track id and the
/// attributes that it lacks.
void adopt_standard_results(const StandardResults& found, const Frame& frame);

}  // namespace ocellus
