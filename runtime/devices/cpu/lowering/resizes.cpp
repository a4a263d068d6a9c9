#include <algorithm>

#include "runtime/devices/cpu/lowering/lowering.hpp"
#include "runtime/devices/cpu/ops.hpp"
#include "runtime/graph/rewrite.hpp"
#include "runtime/ops/builder.hpp"
#include "runtime/ops/resize.hpp"

namespace ocellus::cpu {

void transpose_before_enlarging(const Model& model) {
  const Consumers consumers(model);
  rewrite(model, [&](const NodePtr& node) -> Ports {
    if (!node->is<op::Transpose>() || !has_elements(*node)) return {};
    const Shape order = transpose_order(*node);
    const Node& source = *node->input(0).node();
    const auto* resize = source.as<op::Resize>();
    if (resize == nullptr || order != Shape{0, 3, 1, 2} || resize->axes.empty() || !has_elements(source) ||
        !consumers.sole(node->input(0)))
      return {};
    // Resizing planes is slower than resizing pixels, so it pays only if the transpose gets much smaller.
    if (element_count(static_shape(node)) < 8 * element_count(static_shape(source.input(0)))) return {};
    op::Resize moved = *resize;
    for (std::int64_t& axis : moved.axes)
      axis = std::ranges::find(order, static_cast<std::int64_t>(normalize_axis(axis, order.size()))) -
             order.begin();
    Ports inputs = source.inputs();
    inputs[0] = transpose(inputs[0], order);
    return {make_node(moved, inputs, source.name())};
  });
}

}  // namespace ocellus::cpu
