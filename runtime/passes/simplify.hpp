#pragma once

#include "ocellus/runtime/model.hpp"

namespace ocellus {

/// Undoes what exporters spell out, for any device: activations become one op, and scales, shifts and zero
/// padding go into the convolution beside them. Results change by rounding only. Constants should be folded.
void simplify(const Model& model);

}  // namespace ocellus
