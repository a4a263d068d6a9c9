#pragma once

#include <span>

#include "elements/support/canvas.hpp"

namespace ocellus {

struct Obscuring {
  enum class Method : std::uint8_t { blur, pixelate };

  Method method = Method::blur;
  /// Along the longer side of what is covered.
  int cells = 6;
};

/// Replaces every pixel that the polygon touches. All that is left of them is the mean of each cell, so
/// unlike a convolution this cannot be undone.
void obscure(const Canvas& canvas, std::span<const Point> polygon, const Obscuring& how);

}  // namespace ocellus
