// Node predicates and shape helpers that the CPU and the GPU share.
#pragma once

#include "runtime/graph/rewrite.hpp"
#include "runtime/ops/movement.hpp"
#include "runtime/ops/resize.hpp"

namespace ocellus::lowering {

inline Shape static_shape(const Port& port) { return port.info().shape.to_shape(); }
/// Whether all shapes are static, and neither the first input nor any output is empty.
bool has_elements(const Node& node);
/// Whether the first input and the first output are f32.
bool is_f32(const Node& node);
/// Whether each output element depends only on the inputs' elements at its place, after broadcasting.
bool is_elementwise(const Node& node);
/// Whether every input but the first is known before the model runs.
bool has_constant_trailing_inputs(const Node& node);
/// A Transpose node's permutation, with the default (all axes reversed) made explicit.
Shape transpose_order(const Node& node);
/// Whether the node only changes its input's shape, leaving the elements in the same order.
bool keeps_element_order(const Node& node);
/// The range along each axis of a Slice with constant bounds, or nullopt for any other node.
std::optional<std::vector<op::Slice::Range>> slice_ranges(const Node& node);

/// Whether resizing with these source indices and weights leaves an axis of this size unchanged.
bool is_identity_resize(const op::ResizeTaps& taps, std::int64_t size);

inline std::int64_t divide_up(std::int64_t count, std::int64_t size) { return (count + size - 1) / size; }

/// The product of the dimensions from `first` up to, but not including, `last`.
inline std::int64_t product(const Shape& shape, std::size_t first, std::size_t last) {
  std::int64_t count = 1;
  for (std::size_t axis = first; axis < last; ++axis) count *= shape[axis];
  return count;
}

}  // namespace ocellus::lowering
