#pragma once

#include "runtime/devices/cpu/kernels/rows.hpp"

namespace ocellus::cpu {

/// The activations that are cheap enough to apply in registers.
enum class Rectifier : std::uint8_t {
  none,
  /// To 0..parameter.
  clamp,
  /// x < 0 ? parameter x : x
  leaky,
};

/// Where a kernel's sums go, and what is done to them while they are still in registers:
/// out = rectifier(sum + bias + residual). Null skips the bias or the residual.
struct Store {
  Rows out;
  const float* bias = nullptr;
  ConstRows residual;
  Rectifier rectifier = Rectifier::none;
  float parameter = 0;

  Store from(std::int64_t row, std::int64_t column = 0) const {
    Store moved = *this;
    moved.out = out.from(row, column);
    if (bias != nullptr) moved.bias += column;
    if (residual.data != nullptr) moved.residual = residual.from(row, column);
    return moved;
  }
};

}  // namespace ocellus::cpu
