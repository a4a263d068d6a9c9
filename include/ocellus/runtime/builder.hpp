// Functions that add the common ops to a graph. Use onnx_op() for the others.
#pragma once

#include "ocellus/runtime/model.hpp"

namespace OCELLUS_API ocellus {

/// A node's output port, or values that become a constant. Plain numbers take the other operand's type.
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
  Port port_beside(const Operand& other) const;  ///< As port(), but plain numbers take `other`'s type.

 private:
  Port port_;
  Tensor plain_;
};

Port relu(const Operand& x);
Port abs(const Operand& x);
Port floor(const Operand& x);
Port ceiling(const Operand& x);
Port sigmoid(const Operand& x);
Port clamp(const Operand& x, float low, float high);

Port add(const Operand& a, const Operand& b);
Port subtract(const Operand& a, const Operand& b);
Port multiply(const Operand& a, const Operand& b);
Port divide(const Operand& a, const Operand& b);
Port power(const Operand& a, const Operand& b);
Port minimum(const Operand& a, const Operand& b);
Port maximum(const Operand& a, const Operand& b);
Port equal(const Operand& a, const Operand& b);
Port not_equal(const Operand& a, const Operand& b);
Port less(const Operand& a, const Operand& b);
Port less_equal(const Operand& a, const Operand& b);
Port greater(const Operand& a, const Operand& b);
Port greater_equal(const Operand& a, const Operand& b);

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
/// Returns `x` itself if it already has that type.
Port convert(const Port& x, ElementType type);
Port shape_of(const Port& x);
/// One dimension may be -1, and is then inferred. A 0 copies the input's dimension.
Port reshape(const Port& x, const Shape& shape);
Port squeeze(const Port& x, const std::vector<std::int64_t>& axes);
Port unsqueeze(const Port& x, const std::vector<std::int64_t>& axes);
Port transpose(const Port& x, std::vector<std::int64_t> order);
Port concat(Ports parts, std::int64_t axis);
Port slice(const Port& x, std::int64_t axis, std::int64_t start, std::int64_t stop, std::int64_t step = 1);
Port gather(const Port& x, const Operand& indices, std::int64_t axis = 0);

}  // namespace ocellus
