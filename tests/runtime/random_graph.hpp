#pragma once

#include "ocellus/runtime/model.hpp"

namespace ocellus::test {

/// A small random network of convolutions, pools, resizes, splits, concatenations and arithmetic, with
/// awkward sizes. The first seed decides the input and each further seed one layer, so RapidCheck can shrink
/// a failing network by dropping seeds.
Model random_graph(const std::vector<std::uint32_t>& seeds);

}  // namespace ocellus::test
