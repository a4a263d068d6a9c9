#include "runtime/devices/lowering/nodes.hpp"

#include <algorithm>

#include "runtime/ops/elementwise.hpp"
#include "runtime/ops/quantization.hpp"
#include "runtime/ops/reshape.hpp"

namespace ocellus::lowering {

bool has_elements(const Node& node) {
  const auto filled = [](const TensorInfo& info) {
    return info.shape.is_static() && element_count(info.shape.to_shape()) > 0;
  };
  for (std::size_t i = 0; i < node.output_count(); ++i) {
    if (!filled(node.output_info(i))) return false;
  }
  return node.output_count() > 0 && !node.inputs().empty() && filled(node.input(0).info()) &&
         std::ranges::all_of(node.inputs(), [](const Port& input) { return input.info().shape.is_static(); });
}

bool is_f32(const Node& node) {
  return node.input(0).type() == ElementType::f32 && node.output_info().type == ElementType::f32;
}

bool is_elementwise(const Node& node) {
  return node.is<op::Unary>() || node.is<op::Binary>() || node.is<op::Select>() || node.is<op::Convert>() ||
         node.is<op::Quantize>() || node.is<op::Dequantize>() || node.is<op::FakeQuantize>();
}

bool has_constant_trailing_inputs(const Node& node) {
  return std::ranges::all_of(std::span(node.inputs()).subspan(1),
                             [](const Port& port) { return static_cast<bool>(value_of(port)); });
}

Shape transpose_order(const Node& node) {
  Shape order = node.as<op::Transpose>()->order;
  for (auto axis = static_cast<std::int64_t>(node.output_info().shape.rank() - order.size()); axis-- > 0;)
    order.push_back(axis);
  return order;
}

bool keeps_element_order(const Node& node) {
  if (!node.is<op::Transpose>())
    return node.is<op::Reshape>() || node.is<op::Squeeze>() || node.is<op::Unsqueeze>();
  const Shape shape = static_shape(node.input(0));
  Shape order = transpose_order(node);
  std::erase_if(order, [&](std::int64_t axis) { return shape[axis] == 1; });
  return std::ranges::is_sorted(order);
}

std::optional<std::vector<op::Slice::Range>> slice_ranges(const Node& node) {
  if (!node.is<op::Slice>() || !has_elements(node) || !has_constant_trailing_inputs(node))
    return std::nullopt;
  std::vector<Tensor> bounds;
  for (const Port& bound : std::span(node.inputs()).subspan(1)) bounds.push_back(value_of(bound));
  return op::Slice::ranges(static_shape(node.input(0)), bounds);
}

bool is_identity_resize(const op::ResizeTaps& taps, std::int64_t size) {
  if (std::ssize(taps.indices) != size * taps.width) return false;
  for (std::int64_t i = 0; i < size * taps.width; ++i) {
    if (taps.weights[i] != 0 && taps.indices[i] != i / taps.width) return false;
  }
  return true;
}

}  // namespace ocellus::lowering
