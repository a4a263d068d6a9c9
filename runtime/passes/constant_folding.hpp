#pragma once

#include "ocellus/runtime/model.hpp"

namespace ocellus {

/// Replaces every node that does not depend on the inputs' values with a constant, and every If whose
/// condition is constant with the branch that it takes.
void fold_constants(const Model& model);

}  // namespace ocellus
