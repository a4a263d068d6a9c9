// Keeps quantised weights through constant folding and partitioning, for the device that gets the model next.
#pragma once

#include "ocellus/runtime/model.hpp"

namespace OCELLUS_PRIVATE ocellus {

/// Replaces the quantised weights and biases of convolutions and matrix products with nodes that have no
/// inputs.
void hold_quantized_weights(const Model& model);
/// Replaces each of those with one Dequantize or FakeQuantize of constants, however the model spelt it
/// before.
void release_quantized_weights(const Model& model);

}  // namespace ocellus
