// A layer is the kernel of one node: it packs weights, cuts the work into blocks and threads, and calls the
// vector loops in kernels/. Each of these gives null for a node that is not its own.
#pragma once

#include "ocellus/device.hpp"
#include "runtime/devices/cpu/ops.hpp"

namespace ocellus::cpu {

using Layer = std::unique_ptr<Kernel>;

Layer make_chain(const Node& node, WeightCache& weights);
Layer make_convolution(const Node& node, WeightCache& weights);
Layer make_matmul(const Node& node, WeightCache& weights);
Layer make_recurrent(const Node& node, WeightCache& weights);
Layer make_pooling(const Node& node);
Layer make_resize(const Node& node);
Layer make_image(const Node& node);
Layer make_elementwise(const Node& node);
/// Sums, means and softmax.
Layer make_reduction(const Node& node);
/// Reshapes, Concat, Split and plain slices, which the planner can often make free.
Layer make_copy(const Node& node);
/// Transposes, stepped slices and broadcasts.
Layer make_strided_copy(const Node& node);

inline Rows rows_of(const View& view) { return {view.as<float>(), view.pitch}; }

/// Whole cache lines, so that threads' blocks do not share one.
inline std::size_t scratch_for(std::int64_t floats) {
  return static_cast<std::size_t>(divide_up(floats, 16)) * 64;
}

}  // namespace ocellus::cpu
