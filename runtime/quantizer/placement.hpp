// Decides which tensors get a FakeQuantize. As in NNCF, those are the inputs of layers, moved up through the
// ops that only copy values, so that those run on bytes too.
#pragma once

#include <cstddef>

#include "runtime/quantizer/scheme.hpp"

namespace ocellus::quantizer {

Scheme place_quantizers(const Model& model);

/// For a node between an activation and a layer, how many of its first inputs hold the values that it copies.
std::size_t copied_inputs(const Node& node);

}  // namespace ocellus::quantizer
