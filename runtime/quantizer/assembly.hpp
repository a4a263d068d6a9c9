// Builds the quantised graph.
#pragma once

#include "runtime/quantizer/scheme.hpp"

namespace ocellus::quantizer {

/// Returns a copy of the model in which the selected layers read quantised tensors. The others read the float
/// ones, and keep their float weights.
Model assemble(const Model& model, const Scheme& scheme, const Selection& selection);

}  // namespace ocellus::quantizer
