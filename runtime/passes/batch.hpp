// The batch is the size of the N axis, in the inputs whose layout names one.
#pragma once

#include "runtime/graph/model.hpp"

namespace ocellus {

/// An error if no input has such an axis, or if they disagree.
Dimension get_batch(const Model& model);
/// Reshapes those inputs, and leaves the others as they are.
void set_batch(Model& model, Dimension batch = Dimension::dynamic());

}  // namespace ocellus
