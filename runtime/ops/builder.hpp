// Shorthand for building graphs. Any op can also be applied with make_node().
#pragma once

#include "runtime/graph/model.hpp"
#include "runtime/ops/elementwise.hpp"
#include "runtime/ops/reduction.hpp"

namespace ocellus {

/// A port, or values that become a constant. Plain numbers take the other operand's type.
class Operand {
 public:
  Operand(Port port) : port_(std::move(port)) {}
  Operand(const NodePtr& node) : port_(node) {}
  Operand(Tensor values) : port_(constant(std::move(values))) {}
  template <class T>
    requires std::is_arithmetic_v<T>
  Operand(T value) : plain_(Tensor::scalar(value)) {}
  template <class T>
    requires std::is_arithmetic_v<T>
  Operand(const std::vector<T>& values) : plain_(Tensor::of({std::ssize(values)}, values)) {}

  Port port() const { return port_ ? port_ : Port(constant(plain_)); }
  Port port_beside(const Operand& other) const;

 private:
  Port port_;
  Tensor plain_;
};

/// A constant list of i64.
Port integers(const std::vector<std::int64_t>& values);

Port unary(op::UnaryKind kind, const Operand& x, float alpha = 0, float beta = 0);
Port binary(op::BinaryKind kind, const Operand& a, const Operand& b);

inline Port relu(const Operand& x) { return unary(op::UnaryKind::relu, x); }
inline Port abs(const Operand& x) { return unary(op::UnaryKind::abs, x); }
inline Port floor(const Operand& x) { return unary(op::UnaryKind::floor, x); }
inline Port ceiling(const Operand& x) { return unary(op::UnaryKind::ceiling, x); }
inline Port sigmoid(const Operand& x) { return unary(op::UnaryKind::sigmoid, x); }
inline Port clamp(const Operand& x, float low, float high) {
  return unary(op::UnaryKind::clamp, x, low, high);
}

inline Port add(const Operand& a, const Operand& b) { return binary(op::BinaryKind::add, a, b); }
inline Port subtract(const Operand& a, const Operand& b) { return binary(op::BinaryKind::subtract, a, b); }
inline Port multiply(const Operand& a, const Operand& b) { return binary(op::BinaryKind::multiply, a, b); }
inline Port divide(const Operand& a, const Operand& b) { return binary(op::BinaryKind::divide, a, b); }
inline Port power(const Operand& a, const Operand& b) { return binary(op::BinaryKind::power, a, b); }
inline Port minimum(const Operand& a, const Operand& b) { return binary(op::BinaryKind::minimum, a, b); }
inline Port maximum(const Operand& a, const Operand& b) { return binary(op::BinaryKind::maximum, a, b); }
inline Port equal(const Operand& a, const Operand& b) { return binary(op::BinaryKind::equal, a, b); }
inline Port not_equal(const Operand& a, const Operand& b) { return binary(op::BinaryKind::not_equal, a, b); }
inline Port less(const Operand& a, const Operand& b) { return binary(op::BinaryKind::less, a, b); }
inline Port less_equal(const Operand& a, const Operand& b) {
  return binary(op::BinaryKind::less_equal, a, b);
}
inline Port greater(const Operand& a, const Operand& b) { return binary(op::BinaryKind::greater, a, b); }
inline Port greater_equal(const Operand& a, const Operand& b) {
  return binary(op::BinaryKind::greater_equal, a, b);
}

template <class T>
concept GraphValue = std::is_same_v<T, Port> || std::is_same_v<T, NodePtr>;
/// Keeps the operators from applying to two plain arrays.
template <class A, class B>
concept GraphOperands = (GraphValue<A> || GraphValue<B>) && std::is_convertible_v<A, Operand> &&
                        std::is_convertible_v<B, Operand>;

template <class A, class B>
  requires GraphOperands<A, B>
Port operator+(const A& a, const B& b) {
  return add(a, b);
}
template <class A, class B>
  requires GraphOperands<A, B>
Port operator-(const A& a, const B& b) {
  return subtract(a, b);
}
template <class A, class B>
  requires GraphOperands<A, B>
Port operator*(const A& a, const B& b) {
  return multiply(a, b);
}
template <class A, class B>
  requires GraphOperands<A, B>
Port operator/(const A& a, const B& b) {
  return divide(a, b);
}

Port select(const Operand& condition, const Operand& then, const Operand& otherwise);
/// `x` itself if it has that type.
Port convert(const Port& x, ElementType type);
Port shape_of(const Port& x);
/// One size may be -1; a 0 copies the input's.
Port reshape(const Port& x, const Shape& shape);
Port squeeze(const Port& x, const std::vector<std::int64_t>& axes);
Port unsqueeze(const Port& x, const std::vector<std::int64_t>& axes);
Port transpose(const Port& x, std::vector<std::int64_t> order);
Port concat(Ports parts, std::int64_t axis);
Port slice(const Port& x, std::int64_t axis, std::int64_t start, std::int64_t stop, std::int64_t step = 1);
Port gather(const Port& x, const Operand& indices, std::int64_t axis = 0);
Port reduce(op::ReduceKind kind, const Port& x, const std::vector<std::int64_t>& axes, bool keep_dims);

}  // namespace ocellus
