// The vector loop that interpolates a plane at scattered points.
#pragma once

#include <array>
#include <cstdint>
#include <span>

namespace ocellus::cpu {

/// One pixel, and its weight, for each of a block of points. An offset of -1 stands for a pixel of 0.
struct PointTaps {
  static constexpr std::int64_t capacity = 256;

  std::array<std::int32_t, capacity> offsets{};
  std::array<float, capacity> weights{};
};

/// Writes the weighted sums of the first `count` points. The offsets after them must be valid too.
void sample_points(const float* plane, std::span<const PointTaps> taps, float* out, std::int64_t count);

}  // namespace ocellus::cpu
