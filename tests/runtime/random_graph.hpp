#pragma once

#include "ocellus/runtime/model.hpp"

namespace ocellus::test {

/// A small network of convolutions, pools, resizes, splits, joins and arithmetic, with awkward sizes. The
/// first gene decides the input and each further one a layer, so leaving genes out gives a smaller network.
Model random_graph(const std::vector<std::uint32_t>& genes);

}  // namespace ocellus::test
