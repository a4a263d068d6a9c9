// The vector loop of non-maximum suppression.
#pragma once

#include <array>
#include <cstddef>
#include <span>

#include "runtime/ops/corner_box.hpp"

namespace ocellus::cpu {

/// Several boxes, one array for each value. Unused places hold zeros, which overlap nothing.
struct BoxBlock {
  static constexpr std::size_t capacity = 16;

  std::array<float, capacity> top{};
  std::array<float, capacity> left{};
  std::array<float, capacity> bottom{};
  std::array<float, capacity> right{};
  std::array<float, capacity> area{};
};

/// Whether the IoU of `box` with any of the others exceeds `threshold`, which must not be negative.
bool overlaps_any(const op::CornerBox& box, std::span<const BoxBlock> others, float threshold);

}  // namespace ocellus::cpu
