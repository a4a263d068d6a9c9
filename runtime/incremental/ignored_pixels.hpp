#pragma once

#include <memory>
#include <vector>

#include "ocellus/runtime/image.hpp"

namespace ocellus::incremental {

/// The parts of an image whose changes are of no interest, such as a screen or a tree. All are in its pixels.
struct IgnoredPixels {
  /// Null if there are none. They are read again only when this points elsewhere.
  std::shared_ptr<const std::vector<PixelRect>> parts;
  /// The boxes of objects that may reach into the parts from outside. Changes in and beside them still count.
  std::vector<PixelRect> exceptions;
};

}  // namespace ocellus::incremental
