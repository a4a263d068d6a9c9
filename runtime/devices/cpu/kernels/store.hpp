#pragma once

#include <cmath>

#include "runtime/devices/cpu/kernels/rows.hpp"

namespace ocellus::cpu {

/// Where a kernel's sums go, and what is done to them while they are still in registers:
/// out = clamp(sum + bias + residual). Null skips the bias or the residual.
struct Store {
  Rows out;
  const float* bias = nullptr;
  ConstRows residual;
  bool clamps = false;
  float low = -INFINITY;
  float high = INFINITY;

  Store from(std::int64_t row, std::int64_t column = 0) const {
    Store moved = *this;
    moved.out = out.from(row, column);
    if (bias != nullptr) moved.bias += column;
    if (residual.data != nullptr) moved.residual = residual.from(row, column);
    return moved;
  }
};

}  // namespace ocellus::cpu
