#pragma once

#include <cstddef>
#include <functional>
#include <utility>
#include <vector>

namespace ocellus {

/// Pairs rows with columns, each at most once, so that the pairs' gains have the largest sum. A pair whose
/// gain is not positive is never made. The pairs are in the order of their columns.
std::vector<std::pair<std::size_t, std::size_t>> best_pairs(
    std::size_t rows, std::size_t columns,
    const std::function<double(std::size_t row, std::size_t column)>& gain);

}  // namespace ocellus
