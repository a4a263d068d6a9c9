// The transforms of Winograd's F(m x m, 3 x 3), for tiles of m = 2 or 4, on channels-last data. A transformed
// tile has (m + 2)^2 points, and each point is a block of rows: one row of channels for each tile.
#pragma once

#include "runtime/devices/cpu/kernels/store.hpp"

namespace ocellus::cpu {

/// A horizontal run of adjacent tiles in an image.
struct TileRun {
  int tile = 4;  ///< m, the side of a tile of outputs.
  std::int64_t count = 0;
  std::int64_t channels = 0;
  /// The first tile's corner, which for an input may be in the padding, and the image's size.
  std::int64_t x = 0;
  std::int64_t y = 0;
  std::int64_t width = 0;
  std::int64_t height = 0;
  /// The run's rows of the first point, and the elements from one point to the next.
  Rows points;
  std::int64_t point_step = 0;
};

/// `zeros` holds a row of channels, and stands in for the padding. Rows of points are written in whole
/// vectors.
void winograd_input(const TileRun& run, ConstRows image, const float* zeros);
/// `store` starts at the image's first pixel. Rows of points are read in whole vectors.
void winograd_output(const TileRun& run, const Store& store);
/// Transforms nine rows of weights, one per kernel position, into one row per point. `count` is a multiple
/// of the vector size.
void winograd_weights(int tile, ConstRows kernel, Rows points, std::int64_t count);

}  // namespace ocellus::cpu
