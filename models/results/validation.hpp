// Checks of the results that an application's own code has made.
#pragma once

#include "ocellus/results.hpp"

namespace ocellus {

/// Validates the mask's size and the limbs' indices, which the drawing code uses without checks.
void expect_consistent(const Description& description);
/// Whether its box, confidence and rotation are all finite.
bool is_finite(const Object& object);

}  // namespace ocellus
