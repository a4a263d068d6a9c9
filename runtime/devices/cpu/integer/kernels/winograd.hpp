// Winograd's F(m x m, 3 x 3) in integers, for tiles of m = 2 or 4, on channels-last data. The weights'
// transform is scaled to have no fractions, and both operands still fit 16 bits. Products and the output's
// transform wrap around at 32 bits, which loses nothing: the result is the direct sum times a constant,
// modulo 2^32. The odd part of that constant has an inverse, so the sum is exact if it fits the bits that the
// even part leaves.
#pragma once

#include "runtime/devices/cpu/integer/kernels/rows.hpp"

namespace ocellus::cpu {

/// What the transforms of a tile size do to the numbers.
struct IntegerTile {
  int size = 4;

  std::int64_t side() const { return size + 2; }
  std::int64_t points() const { return side() * side(); }
  /// The sums come out this many times too large.
  std::uint32_t gain() const { return size == 4 ? 576 : 4; }
  /// The point that is added once to every output, and so can carry an offset.
  std::int64_t shared_point() const { return side() + 1; }
  std::int64_t largest_weight() const { return size == 4 ? INT16_MAX / 144 : UINT8_MAX; }
  std::int64_t largest_sum() const { return size == 4 ? INT32_MAX / 64 : INT32_MAX / 4; }
};

/// The points of adjacent tiles. Each point is a block of rows, with one row of channels for each tile. Rows
/// are read and written in whole vectors.
template <class T>
struct TilePoints {
  IntegerTile tile;
  std::int64_t count = 0;
  std::int64_t channels = 0;
  RowsOf<T> rows;
  /// Elements from one point to the next.
  std::int64_t step = 0;
};

/// `lines` has the padded input under the tiles, and is overwritten. A vector must fit after each line.
void winograd_input(RowsOf<std::int16_t> lines, const TilePoints<std::int16_t>& points);
/// Writes sum * scale + bias for all the pixels of the tiles, as an image of `count` tiles by one.
void winograd_output(const TilePoints<std::int32_t>& points, const float* scales, const float* biases,
                     Rows out);
/// Transforms nine rows of weights, one per kernel position, into one row per point. `count` is a multiple of
/// the vector size.
void winograd_weights(IntegerTile tile, RowsOf<const std::int16_t> kernel, RowsOf<std::int16_t> points,
                      std::int64_t count);

}  // namespace ocellus::cpu
