// The layers that make_integer_layer() chooses from, and what they share.
#pragma once

#include "runtime/devices/cpu/integer/matrix.hpp"
#include "runtime/devices/cpu/integer/ops.hpp"
#include "runtime/devices/cpu/layers/line_layer.hpp"

namespace ocellus::cpu {

using ByteLines = LinesOf<std::uint8_t>;
using ByteLineJob = LineJobOf<std::uint8_t>;
using ByteLineLayer = LineLayerOf<std::uint8_t>;

inline ByteRows bytes_of(const View& view) { return {view.as<std::uint8_t>(), view.pitch}; }
inline View view_of(ByteRows rows) { return {reinterpret_cast<std::byte*>(rows.data), rows.pitch}; }
/// Rounds a size up to whole cache lines.
inline std::int64_t in_cache_lines(std::int64_t bytes) { return divide_up(bytes, 64) * 64; }

/// Whether a convolution or matrix multiplication with this input and these weights has an integer layer.
bool runs_in_integers(const Node& node, const ByteGrid& input, const Tensor& levels);

/// The byte that stands for 0, or the nearest one, in a Quantized node's input, whose grid is uniform.
int input_zero_of(const Node& node);

/// Copies parts of a layer's input lines, with their padding, as the left operand of the integer GEMM.
struct LineLoader {
  Geometry g;
  Packing packing;
  int zero;

  std::int64_t pixel_bytes() const { return g.channels / g.groups * level_bytes(packing); }
  /// Copies a group's channels of some columns of line `y`, in the image that starts at line `top`.
  void load(const ByteLines& input, std::int64_t top, std::int64_t y, std::int64_t group,
            WindowAxis::Taps columns, std::byte* to) const;

 private:
  std::byte* pad(std::byte* to, std::int64_t pixels) const;
};

Layer make_integer_direct(const Node& node, const Geometry& geometry, Packing packing, WeightCache& cache);
/// Returns null if direct convolution with this packing would be faster, or if the sums might not fit.
Layer make_integer_winograd(const Node& node, const Geometry& geometry, Packing direct, bool masked,
                            WeightCache& cache);
Layer make_integer_depthwise(const Node& node, const Geometry& geometry);
/// For Elementwise, RequantizePlanes and Lookup.
Layer make_integer_elementwise(const Node& node);
/// For MaxPool and the nearest Resize.
Layer make_byte_resampling(const Node& node);

}  // namespace ocellus::cpu
