// The vector loops of dynamic quantisation.
#pragma once

#include "runtime/devices/cpu/kernels/rows.hpp"

namespace ocellus::cpu {

/// A range of values that includes 0. Both ends are NaN if a value was not finite.
struct ValueRange {
  float low = 0;
  float high = 0;
};

/// The 256 values (level - zero) * scale.
struct RangeGrid {
  float scale = 1;
  float zero = 0;
};

ValueRange range_of(ConstRows in, Extent extent);
/// Replaces each value with the nearest one of the grid.
void round_to_grid(RangeGrid grid, ConstRows in, Rows out, Extent extent);
/// Writes each value's level.
void quantize_to_grid(RangeGrid grid, ConstRows in, RowsOf<std::uint8_t> out, Extent extent);

}  // namespace ocellus::cpu
