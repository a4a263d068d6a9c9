// The layout of Requantize's table. It has its own header so that vector kernels need not include the graph.
#pragma once

#include <cstdint>

namespace ocellus::lowering {

/// The rows of the table, which has one column per channel and describes a quantisation grid:
/// y = round(clamp(x * in_scale + in_shift, lowest_level, highest_level)) * out_scale + out_shift.
enum GridRow : std::uint8_t {
  in_scale,
  in_shift,
  lowest_level,
  highest_level,
  out_scale,
  out_shift,
  grid_rows  ///< Not a row: the number of rows.
};

}  // namespace ocellus::lowering
