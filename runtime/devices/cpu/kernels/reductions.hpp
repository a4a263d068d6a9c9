// Vector loops that combine many f32 values into one.
#pragma once

#include "runtime/devices/cpu/kernels/rows.hpp"

namespace ocellus::cpu {

/// Blocks of rows to combine element by element. `pitch` is the elements from one row to the next.
struct Sources {
  std::span<const float* const> blocks;
  std::int64_t pitch = 0;
};

void maximum_of(Sources sources, Rows out, Extent extent);
/// `weights` has one value for each source.
void weighted_sum_of(Sources sources, const float* weights, Rows out, Extent extent);

/// Each row's sum times `scale`, as one value in each of `out`'s rows.
void sum_rows(ConstRows in, float scale, Rows out, Extent extent);
/// Each column's sum times `scale`.
void sum_columns(ConstRows in, float scale, float* out, Extent extent);
void softmax_rows(ConstRows in, Rows out, Extent extent);

}  // namespace ocellus::cpu
