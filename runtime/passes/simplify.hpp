#pragma once

#include "ocellus/runtime/model.hpp"

namespace ocellus {

/// Device-independent fusions. Activations that an exporter decomposed become one op again, and scales,
/// shifts and zero padding are folded into the adjacent convolution. Results change by rounding only. Fold
/// constants before calling this.
void simplify(const Model& model);

}  // namespace ocellus
