// Chooses the activations' steps and zero points.
#pragma once

#include <utility>

#include "runtime/quantizer/scheme.hpp"

namespace ocellus::quantizer {

/// Also removes the sums that would force one step on channels of very different sizes.
void choose_grids(std::pair<float, float> input_range, Scheme& scheme);

}  // namespace ocellus::quantizer
