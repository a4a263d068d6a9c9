// Notices truth whose boxes were saved as two corners, which no format of truth takes.
#pragma once

#include <cstddef>
#include <span>

#include "tools/evaluation/truth.hpp"

namespace ocellus::evaluation {

/// A box may rightly overhang its picture. So the truth is refused only if many boxes do, while the same
/// numbers make sense as corners in nearly all of them.
class CornerCheck {
 public:
  explicit CornerCheck(Truth::Format format) : format_(format) {}

  /// The picture's size is in the unit of the boxes.
  void add(std::span<const Annotation> objects, int width, int height);
  void expect_no_corners() const;

 private:
  Truth::Format format_;
  std::size_t boxes_ = 0;
  std::size_t overhanging_ = 0;
  /// The boxes whose numbers, read as corners, are in order; and those that then end inside the picture.
  std::size_t ordered_ = 0;
  std::size_t fitting_ = 0;
};

}  // namespace ocellus::evaluation
