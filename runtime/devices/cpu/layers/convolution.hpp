// The ways to convolve, among which make_convolution() chooses.
#pragma once

#include "runtime/devices/cpu/layers/integer_filters.hpp"
#include "runtime/devices/cpu/layers/line_layer.hpp"

namespace ocellus::cpu {

Layer make_pointwise_convolution(const Node& node, WeightCache& weights);
Layer make_direct_convolution(const Node& node, const Geometry& geometry,
                              std::optional<IntegerFilters> integers, WeightCache& weights);
Layer make_depthwise_convolution(const Node& node, const Geometry& geometry, WeightCache& weights);
/// Null where the direct way would be faster, at `direct_speed` times its speed in floats.
Layer make_winograd_convolution(const Node& node, const Geometry& geometry, double direct_speed,
                                WeightCache& weights);
Layer make_transposed_convolution(const Node& node, const Geometry& geometry, WeightCache& weights);

/// For estimates of time: what a core with two FMA units does.
inline double cycles_for(double flops) { return flops / static_cast<double>(4 * vector_shape().lanes); }

/// Names a packed form for WeightCache. Packing depends on the instruction set.
inline std::string packed_form(const std::string& name) {
  const VectorShape vectors = vector_shape();
  return name + " " + std::to_string(vectors.lanes) + "/" + std::to_string(vectors.panel_width);
}

/// Threads split a product's columns when its weights outweigh its input, and otherwise its rows.
inline bool splits_columns(int threads, std::int64_t rows, std::int64_t columns) {
  return threads > 1 && columns > rows && columns >= 2 * threads * vector_shape().panel_width;
}

}  // namespace ocellus::cpu
