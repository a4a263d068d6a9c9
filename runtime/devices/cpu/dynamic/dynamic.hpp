// The CPU's kernels that read their shapes when they run. Each make_ function returns null for a node that it
// does not handle.
#pragma once

#include <algorithm>

#include "runtime/core/parallel.hpp"
#include "runtime/execution/dynamic_kernel.hpp"

namespace ocellus::cpu {

using DynamicLayer = std::unique_ptr<DynamicKernel>;

DynamicLayer make_suppression(const Node& node);
DynamicLayer make_roi_align(const Node& node);
DynamicLayer make_grid_sample(const Node& node);
DynamicLayer make_scatter(const Node& node);
/// Elementwise ops, conversions, softmax and transposes, whose kernels are quick to create for each shape.
DynamicLayer make_per_shape(const Node& node);

/// Splits `count` items into equal ranges, and calls `work(begin, end)` for each of them in parallel.
template <class Work>
void for_ranges(int threads, std::int64_t count, const Work& work) {
  const int parts = static_cast<int>(std::min<std::int64_t>(threads, count));
  if (parts <= 1) return work(0, count);
  run_parts(parts, [&](int part) { work(count * part / parts, count * (part + 1) / parts); });
}

}  // namespace ocellus::cpu
