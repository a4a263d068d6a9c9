// Solves the linear assignment problem, by which tracks are matched with detections or with annotations.
#pragma once

#include <cstddef>
#include <utility>
#include <vector>

#include "ocellus/api.h"

namespace OCELLUS_PRIVATE ocellus {

/// A row and a column that may be matched.
struct Pairing {
  std::size_t row = 0;
  std::size_t column = 0;
  double gain = 0;
};

/// Matches rows with columns, each at most once, to maximise the total gain. `allowed` is sorted by row, and
/// its columns are below `columns`. A pair whose gain is not positive is never matched. The result is sorted
/// by column. The time depends on how many pairs compete, not on the product of rows and columns.
std::vector<std::pair<std::size_t, std::size_t>> best_pairs(std::vector<Pairing> allowed,
                                                            std::size_t columns);

}  // namespace ocellus
