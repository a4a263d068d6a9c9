// A layer is the kernel of one node: it packs the weights, splits the work into blocks and across threads,
// and calls the vector loops in kernels/. Each make_ function returns null for a node that it does not
// handle.
#pragma once

#include "ocellus/device.hpp"
#include "runtime/devices/cpu/ops.hpp"

namespace ocellus::cpu {

using Layer = std::unique_ptr<Kernel>;

Layer make_chain(const Node& node, WeightCache& weights, ComputePrecision precision);
Layer make_convolution(const Node& node, WeightCache& weights, ComputePrecision precision);
/// Chooses the algorithm that is fastest for scattered patches of pixels.
Layer make_masked_convolution(const Node& node, WeightCache& weights, ComputePrecision precision);
Layer make_matmul(const Node& node, WeightCache& weights, ComputePrecision precision);
Layer make_recurrent(const Node& node, WeightCache& weights);
Layer make_pooling(const Node& node);
Layer make_resize(const Node& node);
Layer make_image(const Node& node);
Layer make_elementwise(const Node& node);
/// Between f32 and u8, f16 or bf16.
Layer make_conversion(const Node& node);
bool has_conversion(ElementType from, ElementType to);
/// Sums, means and softmax.
Layer make_reduction(const Node& node);
/// Reshapes, Concat, Split and contiguous slices. The memory planner can often avoid the copy altogether.
Layer make_copy(const Node& node);
/// Transposes, stepped slices and broadcasts.
Layer make_strided_copy(const Node& node);

inline Rows rows_of(const View& view) { return {view.as<float>(), view.pitch}; }

/// The scratch bytes for this many floats, rounded up to whole cache lines so that threads do not share one.
inline std::size_t scratch_for(std::int64_t floats) {
  return static_cast<std::size_t>(divide_up(floats, 16)) * 64;
}

}  // namespace ocellus::cpu
