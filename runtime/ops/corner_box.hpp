#pragma once

#include <algorithm>

namespace ocellus::op {

/// A box for the ops that suppress overlaps, none of which depends on which axis is which. `extra` is 1 where
/// the corners are those of whole pixels, and so a box includes both.
struct CornerBox {
  float top = 0;
  float left = 0;
  float bottom = 0;
  float right = 0;

  /// From a centre and a size, or from any two opposite corners.
  static CornerBox from(const float* numbers, bool centred) {
    const float a = numbers[0];
    const float b = numbers[1];
    const float c = numbers[2];
    const float d = numbers[3];
    if (centred) return {a - c / 2, b - d / 2, a + c / 2, b + d / 2};
    return {std::min(a, c), std::min(b, d), std::max(a, c), std::max(b, d)};
  }

  float area(float extra = 0) const {
    return std::max(bottom - top + extra, 0.0F) * std::max(right - left + extra, 0.0F);
  }
  bool touches(const CornerBox& other) const {
    return top <= other.bottom && other.top <= bottom && left <= other.right && other.left <= right;
  }
  float iou(const CornerBox& other, float extra = 0) const {
    const float shared = CornerBox{std::max(top, other.top), std::max(left, other.left),
                                   std::min(bottom, other.bottom), std::min(right, other.right)}
                             .area(extra);
    return shared > 0 ? shared / (area(extra) + other.area(extra) - shared) : 0;
  }
};

}  // namespace ocellus::op
