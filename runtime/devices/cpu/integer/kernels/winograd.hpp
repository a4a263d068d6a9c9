// Winograd's F(m x m, 3 x 3) in integers, for tiles of m = 2 or 4, on channels-last data. The weights'
// transform is scaled to have no fractions, and both operands still fit 16 bits. Products and the output's
// transform wrap around at 32 bits, which loses nothing: the result is the direct sum times a constant,
// modulo 2^32. The odd part of that constant has an inverse, so the sum is exact if it fits the bits that the
// even part leaves.
//
// With a stride of 2, the outer taps read only the even inputs, for which F(4, 2) needs five products. The
// middle tap reads the four odd ones. That makes 81 products for a tile, where direct convolution has 144.
#pragma once

#include <algorithm>

#include "runtime/devices/cpu/integer/kernels/rows.hpp"

namespace ocellus::cpu {

/// What the transforms of a tile size do to the numbers.
struct IntegerTile {
  int size = 4;
  /// 1, or with a size of 4 also 2.
  int stride = 1;

  /// The input pixels along one side, which become as many points.
  constexpr int side() const { return (size - 1) * stride + 3; }
  constexpr int points() const { return side() * side(); }
  /// A filter has fewer points than that if there is a stride, since the odd inputs all meet the same weight.
  constexpr int filter_side() const { return size + 2; }
  constexpr int filter_points() const { return filter_side() * filter_side(); }
  constexpr int filter_point(int point) const {
    return std::min(point / side(), size + 1) * filter_side() + std::min(point % side(), size + 1);
  }
  /// The point that is added once to every output, and so can carry an offset.
  constexpr int shared_point() const { return side() + 1; }

  /// The sums come out this many times too large.
  constexpr std::uint32_t gain() const { return odd_gain() * even_gain(); }
  constexpr int odd_gain() const { return size == 4 ? 9 : 1; }
  constexpr int even_gain() const { return size == 4 && stride == 1 ? 64 : 4; }
  constexpr int largest_weight() const { return size == 4 && stride == 1 ? INT16_MAX / 144 : UINT8_MAX; }
  constexpr int largest_sum() const { return INT32_MAX / even_gain(); }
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
/// Transforms nine rows of weights, one per kernel position, into one row per point of a filter. `count` is a
/// multiple of the vector size.
void winograd_weights(IntegerTile tile, RowsOf<const std::int16_t> kernel, RowsOf<std::int16_t> points,
                      std::int64_t count);

}  // namespace ocellus::cpu
