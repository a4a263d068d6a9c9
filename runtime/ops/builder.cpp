#include "runtime/ops/builder.hpp"

#include "runtime/ops/indexing.hpp"
#include "runtime/ops/movement.hpp"
#include "runtime/ops/reshape.hpp"

namespace ocellus {

Port Operand::port_beside(const Operand& other) const {
  return !port_ && other.port_ ? Port(constant(plain_.as(other.port_.type()))) : port();
}

Port integers(const std::vector<std::int64_t>& values) { return Operand(values).port(); }

Port unary(op::UnaryKind kind, const Operand& x, float alpha, float beta) {
  return make_node(op::Unary{kind, alpha, beta}, {x.port()});
}

Port binary(op::BinaryKind kind, const Operand& a, const Operand& b) {
  return make_node(op::Binary{kind}, {a.port_beside(b), b.port_beside(a)});
}

Port relu(const Operand& x) { return unary(op::UnaryKind::relu, x); }
Port abs(const Operand& x) { return unary(op::UnaryKind::abs, x); }
Port floor(const Operand& x) { return unary(op::UnaryKind::floor, x); }
Port ceiling(const Operand& x) { return unary(op::UnaryKind::ceiling, x); }
Port sigmoid(const Operand& x) { return unary(op::UnaryKind::sigmoid, x); }
Port clamp(const Operand& x, float low, float high) { return unary(op::UnaryKind::clamp, x, low, high); }

Port add(const Operand& a, const Operand& b) { return binary(op::BinaryKind::add, a, b); }
Port subtract(const Operand& a, const Operand& b) { return binary(op::BinaryKind::subtract, a, b); }
Port multiply(const Operand& a, const Operand& b) { return binary(op::BinaryKind::multiply, a, b); }
Port divide(const Operand& a, const Operand& b) { return binary(op::BinaryKind::divide, a, b); }
Port power(const Operand& a, const Operand& b) { return binary(op::BinaryKind::power, a, b); }
Port minimum(const Operand& a, const Operand& b) { return binary(op::BinaryKind::minimum, a, b); }
Port maximum(const Operand& a, const Operand& b) { return binary(op::BinaryKind::maximum, a, b); }
Port equal(const Operand& a, const Operand& b) { return binary(op::BinaryKind::equal, a, b); }
Port not_equal(const Operand& a, const Operand& b) { return binary(op::BinaryKind::not_equal, a, b); }
Port less(const Operand& a, const Operand& b) { return binary(op::BinaryKind::less, a, b); }
Port less_equal(const Operand& a, const Operand& b) { return binary(op::BinaryKind::less_equal, a, b); }
Port greater(const Operand& a, const Operand& b) { return binary(op::BinaryKind::greater, a, b); }
Port greater_equal(const Operand& a, const Operand& b) { return binary(op::BinaryKind::greater_equal, a, b); }

Port select(const Operand& condition, const Operand& then, const Operand& otherwise) {
  return make_node(op::Select{},
                   {condition.port(), then.port_beside(otherwise), otherwise.port_beside(then)});
}

Port convert(const Port& x, ElementType type) {
  return x.type() == type ? x : Port(make_node(op::Convert{type}, {x}));
}

Port shape_of(const Port& x) { return make_node(op::ShapeOf{}, {x}); }

Port reshape(const Port& x, const Shape& shape) {
  return make_node(op::Reshape{.special_zero = true}, {x, integers(shape)});
}

Port squeeze(const Port& x, const std::vector<std::int64_t>& axes) {
  return make_node(op::Squeeze{}, {x, integers(axes)});
}

Port unsqueeze(const Port& x, const std::vector<std::int64_t>& axes) {
  return make_node(op::Unsqueeze{}, {x, integers(axes)});
}

Port transpose(const Port& x, std::vector<std::int64_t> order) {
  // Resolve negative axes here, because devices and passes use the order as indices.
  for (std::int64_t& axis : order) axis = static_cast<std::int64_t>(normalize_axis(axis, order.size()));
  return make_node(op::Transpose{std::move(order)}, {x});
}

Port concat(Ports parts, std::int64_t axis) { return make_node(op::Concat{axis}, std::move(parts)); }

Port slice(const Port& x, std::int64_t axis, std::int64_t start, std::int64_t stop, std::int64_t step) {
  return make_node(op::Slice{}, {x, integers({start}), integers({stop}), integers({step}), integers({axis})});
}

Port gather(const Port& x, const Operand& indices, std::int64_t axis) {
  return make_node(op::Gather{axis}, {x, indices.port()});
}

Port reduce(op::ReduceKind kind, const Port& x, const std::vector<std::int64_t>& axes, bool keep_dims) {
  return make_node(op::Reduce{kind, keep_dims}, {x, integers(axes)});
}

}  // namespace ocellus
