// The zoo's `motion` model, which is built in code instead of being read from a file.
#pragma once

#include "ocellus/runtime/model.hpp"

namespace ocellus {

/// Creates a background subtraction model for a fixed camera. It takes a small RGB image with values from 0
/// to 255, and outputs the probability that each pixel is moving. The learnt background is kept in its state
/// variables (ReadValue and Assign ops).
Model make_motion_model();

}  // namespace ocellus
