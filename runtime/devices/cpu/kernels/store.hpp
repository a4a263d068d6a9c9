// The fused elementwise ops (the epilogue) that kernels apply in registers, just before storing results.
#pragma once

#include "runtime/devices/cpu/kernels/rows.hpp"

namespace ocellus::cpu {

/// The activations that are cheap enough to apply in registers.
enum class Rectifier : std::uint8_t {
  none,
  relu,
  /// Clamps to 0..parameter.
  clamp,
  /// x < 0 ? parameter x : x
  leaky,
};

/// Adding this to a float rounds the float to an integer, and leaves that integer in the low mantissa bits.
inline constexpr float rounding_addend = 0x1.8p23F;

/// Where a kernel's sums go, and what is done to them while they are still in registers: out =
/// requantize(rectifier(sum + bias + residual)). A null bias, residual or grid skips that step.
struct Store {
  Rows out;
  const float* bias = nullptr;
  ConstRows residual;  ///< A tensor of the output's shape, as from a skip connection.
  Rectifier rectifier = Rectifier::none;
  float parameter = 0;
  /// The table of requantize(), with `rounding_addend` added to its limits. It is read in whole vectors.
  ConstRows grid;

  Store from(std::int64_t row, std::int64_t column = 0) const {
    Store moved = *this;
    moved.out = out.from(row, column);
    if (bias != nullptr) moved.bias += column;
    if (residual.data != nullptr) moved.residual = residual.from(row, column);
    if (grid.data != nullptr) moved.grid.data += column;
    return moved;
  }
};

}  // namespace ocellus::cpu
