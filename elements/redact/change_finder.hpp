// Finds the parts of a frame that differ from an earlier one. An object that has come into view since the
// last analysed frame can only be in those.
#pragma once

#include <vector>

#include "elements/support/video/canvas.hpp"

namespace ocellus {

class ChangeFinder {
 public:
  void remember(const Canvas& frame);
  /// Returns a box around each group of changes, or the whole frame if none of this format is remembered.
  std::vector<Box> changes_in(const Canvas& frame) const;

 private:
  int width_ = 0;
  int height_ = 0;
  /// The mean of each cell, by channel, row and column.
  std::vector<std::uint8_t> means_;
};

}  // namespace ocellus
