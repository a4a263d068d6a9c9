#pragma once

#include "ocellus/runtime/model.hpp"

namespace ocellus {

/// Replaces what does not depend on the inputs' values with constants, and an If whose condition is constant
/// with the branch that it takes.
void fold_constants(const Model& model);

}  // namespace ocellus
