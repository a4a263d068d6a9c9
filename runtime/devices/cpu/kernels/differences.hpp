// The vector loops that compare small planar images, to find what has changed.
#pragma once

#include <array>

#include "runtime/devices/cpu/kernels/rows.hpp"

namespace ocellus::cpu {

/// Every width must be a multiple of this, which is the longest vector.
inline constexpr int difference_row_multiple = 16;

/// Averages each square of 2x2 values. `extent` is the output's.
void halve_image(ConstRows in, Rows out, Extent extent);

/// The largest difference that counts as no change: `slope` times the pixel's brightness, clamped to a range.
struct Tolerance {
  float slope = 0;
  std::array<float, 3> lowest{};
  float highest = 0;
};

/// Compares two images of three planes. For each pixel, `excess` receives the largest amount by which a
/// channel's difference exceeds its tolerance, or 0.
void find_excess(const float* a, const float* b, const Tolerance& tolerance, float* excess,
                 std::int64_t pixels);

}  // namespace ocellus::cpu
