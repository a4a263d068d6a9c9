// Rounds the weights to bytes, and corrects the biases.
#pragma once

#include "runtime/quantizer/quantizer.hpp"
#include "runtime/quantizer/scheme.hpp"

namespace ocellus::quantizer {

/// Fills in the layers' `positions`, `levels` and `scales`, and changes their `bias`. It needs the grids.
void round_weights(const Model& model, const Calibration& calibration, Scheme& scheme);

}  // namespace ocellus::quantizer
