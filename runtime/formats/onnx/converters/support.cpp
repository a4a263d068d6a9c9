#include "runtime/formats/onnx/converters/support.hpp"

#include "runtime/ops/indexing.hpp"
#include "runtime/ops/selection.hpp"

namespace ocellus::onnx_format {

std::int64_t integer(const OnnxNode& node, std::string_view name, std::int64_t absent) {
  return node.attribute(name, absent);
}

Port list_argument(const OnnxNode& node, std::size_t index, std::string_view name) {
  if (!node.has_attribute(name)) return nonempty_input(node, index);
  const auto list = node.attribute<Shape>(name);
  return list.empty() ? Port() : integers(list);
}

Port nonempty_input(const OnnxNode& node, std::size_t index) {
  if (!node.has_input(index)) return {};
  const PartialShape& shape = node.input(index).info().shape;
  return shape.is_static() && element_count(shape.to_shape()) == 0 ? Port() : node.input(index);
}

Tensor constant_value(const Port& port) {
  return port.node()->is<op::Constant>() ? port.info().value : Tensor();
}

Port number(double value, ElementType type) { return constant(Tensor::scalar(value).as(type)); }

Port as_scalar(const Port& x) { return x.info().shape == PartialShape{} ? x : reshape(x, {}); }

Port flattened(const Port& x) { return reshape(x, {-1}); }

Port as_matrix(const Port& x, std::int64_t axis) {
  if (axis == 0) return reshape(x, {1, -1});
  if (axis == 1) return reshape(x, {0, -1});
  axes_from(x, axis);  // Checks the axis.
  const auto product = [&](std::int64_t begin, std::int64_t end) {
    return reduce(ReduceKind::product, slice(shape_of(x), 0, begin, end), {0}, true);
  };
  return reshape_to(x, {product(0, axis), product(axis, to_the_end)});
}

Port wrapped(const Port& indices, const Port& size) {
  return select(less(indices, 0), indices + size, indices);
}

Port for_all_axes(const Port& amounts, const Port& axes, const Port& x) {
  const Port zeros = broadcast_to(std::int64_t{0}, shape_of(shape_of(x)));
  return make_node(op::ScatterElements{}, {zeros, axes, amounts});
}

Port first_extreme_index(const Port& x, std::int64_t axis, bool largest) {
  return make_node(op::TopK{axis, largest}, {x, number(1, ElementType::i64)})->output(1);
}

}  // namespace ocellus::onnx_format
