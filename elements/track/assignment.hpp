// Solves the linear assignment problem, which the tracker uses to match tracks with detections.
#pragma once

#include <cstddef>
#include <functional>
#include <utility>
#include <vector>

namespace ocellus {

/// Matches rows with columns, each at most once, to maximise the total gain. A pair whose gain is not
/// positive is never matched. The pairs are sorted by column.
std::vector<std::pair<std::size_t, std::size_t>> best_pairs(
    std::size_t rows, std::size_t columns,
    const std::function<double(std::size_t row, std::size_t column)>& gain);

}  // namespace ocellus
