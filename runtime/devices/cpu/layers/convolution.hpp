// The convolution algorithms that make_convolution() chooses from.
#pragma once

#include "runtime/devices/cpu/kernels/gemm.hpp"
#include "runtime/devices/cpu/layers/line_layer.hpp"

namespace ocellus::cpu {

Layer make_pointwise_convolution(const Node& node, WeightCache& weights, ComputePrecision precision);
Layer make_direct_convolution(const Node& node, const Geometry& geometry, WeightCache& weights,
                              ComputePrecision precision);
Layer make_depthwise_convolution(const Node& node, const Geometry& geometry, WeightCache& weights);
/// Returns null if direct convolution would be faster. `masked` means that it will compute only some pixels,
/// as a MaskedLayer.
Layer make_winograd_convolution(const Node& node, const Geometry& geometry, bool masked, WeightCache& weights,
                                ComputePrecision precision);
/// The side of the output tile that it would use, or 0 if it would return null.
int winograd_tile(const Geometry& geometry, double direct_speed, bool masked);
Layer make_transposed_convolution(const Node& node, const Geometry& geometry, WeightCache& weights);

/// The tiles of this size that cover one image's output, or the pixels of a typical mask.
inline std::int64_t winograd_tiles(const Geometry& geometry, int tile, bool masked) {
  const std::int64_t tiles = divide_up(geometry.x.output, tile) * divide_up(geometry.y.output, tile);
  if (!masked) return tiles;
  // A mask typically has a sixth of the pixels, in patches a sixth as wide as the map, which tiles overhang.
  const std::int64_t patch = geometry.x.output / 6 + 2;
  return divide_up(tiles * (patch + tile - 1) * (2 * patch + tile - 1), 12 * patch * patch);
}

/// The estimated cycles for this many operations, on a core with two FMA units.
inline double cycles_for(double flops) { return flops / static_cast<double>(4 * vector_shape().lanes); }

/// The WeightCache key of a packed layout. It includes the vector sizes, because packing depends on the
/// instruction set.
inline std::string packed_key(const std::string& name) {
  const VectorShape vectors = vector_shape();
  return name + " " + std::to_string(vectors.lanes) + "/" + std::to_string(vectors.panel_width);
}

/// Whether threads should split a GEMM by columns rather than by rows, which is better when the weights are
/// larger than the input.
inline bool splits_columns(int threads, std::int64_t rows, std::int64_t columns) {
  return threads > 1 && columns > rows && columns >= 2 * threads * vector_shape().panel_width;
}

}  // namespace ocellus::cpu
