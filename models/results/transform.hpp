// Coordinate transforms for scaling, cropping, borders, flips and quarter turns, and their use on results.
#pragma once

#include "ocellus/results.hpp"

namespace OCELLUS_PRIVATE ocellus {

/// An affine map that keeps edges parallel to the axes. It first swaps x and y if `transposes` is set, then
/// scales, and then shifts. A negative scale mirrors.
struct Transform {
  bool transposes = false;
  double scale_x = 1;
  double scale_y = 1;
  double shift_x = 0;
  double shift_y = 0;

  /// The scaling and translation that map one box onto another, or the identity if `from` is empty.
  static Transform between(const Box& from, const Box& to);

  Point operator()(Point point) const;
  Box operator()(const Box& box) const;
  /// The map that applies this one first, and `next` to its result.
  Transform then(const Transform& next) const;
  Transform inverse() const;
  /// True if the map flips or turns the picture.
  bool reorients() const { return transposes || scale_x < 0 || scale_y < 0; }
  /// True if the map is a reflection, which turns clockwise into anticlockwise.
  bool mirrors() const { return transposes != (scale_x * scale_y < 0); }
  bool operator==(const Transform&) const = default;
};

void apply_to(const Transform& transform, Description& description);
void apply_to(const Transform& transform, Object& object);
/// A mirrored counting line has its points reversed, so that "in" stays on the same side of it in the scene.
void apply_to(const Transform& transform, Zone& zone);
/// Moves all positions into a frame of the new size. What falls outside that frame is kept.
void apply_to(const Transform& transform, FrameResults& results, int width, int height);

}  // namespace ocellus
