// Blurs or pixelates a polygon of a frame, in place.
#pragma once

#include <span>

#include "elements/support/video/canvas.hpp"

namespace ocellus {

struct RedactionStyle {
  enum class Method : std::uint8_t { blur, pixelate };

  Method method = Method::blur;
  /// The number of cells along the longer side of the polygon's bounding box.
  int cells = 6;
};

/// Overwrites every pixel that the polygon touches. Only the mean of each cell survives, so unlike a
/// convolution blur this cannot be inverted.
void redact_polygon(const Canvas& canvas, std::span<const Point> polygon, const RedactionStyle& style);

}  // namespace ocellus
