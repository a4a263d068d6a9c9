#include "runtime/devices/cpu/ops.hpp"

#include <cmath>

#include "runtime/graph/evaluate.hpp"
#include "runtime/ops/elementwise.hpp"

namespace ocellus::cpu {
namespace {

template <class Value>
std::vector<Value> through_links(const Chain& chain, std::span<const Value> inputs) {
  std::vector<Value> values{inputs.front()};
  auto next = inputs.begin() + 1;
  for (const Chain::Link& link : chain.links) {
    for (std::size_t i = 0; i < link.operands; ++i) values.push_back(*next++);
    values = lowering::apply_op(link.op, values);
  }
  return values;
}

}  // namespace

std::vector<TensorInfo> Chain::infer(Infos inputs) const { return through_links(*this, inputs); }

void Chain::evaluate(Tensors inputs, Tensors outputs) const {
  copy_results(through_links(*this, inputs), outputs);
}

std::optional<Activation> activation_of(const Op& op) {
  const auto* unary = op.as<op::Unary>();
  if (unary == nullptr) return std::nullopt;
  const auto as = [&](Function function) { return Activation{function, unary->alpha, unary->beta}; };
  switch (unary->kind) {
    case op::UnaryKind::relu: return Activation{Function::clamp, 0, INFINITY};
    case op::UnaryKind::clamp: return as(Function::clamp);
    case op::UnaryKind::leaky_relu: return as(Function::leaky_relu);
    case op::UnaryKind::elu: return as(Function::elu);
    case op::UnaryKind::sigmoid: return as(Function::sigmoid);
    case op::UnaryKind::hard_sigmoid: return as(Function::hard_sigmoid);
    case op::UnaryKind::swish: return as(Function::swish);
    case op::UnaryKind::hard_swish: return as(Function::hard_swish);
    case op::UnaryKind::tanh: return as(Function::tanh);
    case op::UnaryKind::mish: return as(Function::mish);
    case op::UnaryKind::gelu: return as(Function::gelu);
    case op::UnaryKind::gelu_tanh: return as(Function::gelu_tanh);
    case op::UnaryKind::erf: return as(Function::erf);
    case op::UnaryKind::exp: return as(Function::exp);
    case op::UnaryKind::sqrt: return as(Function::sqrt);
    case op::UnaryKind::abs: return as(Function::abs);
    case op::UnaryKind::negate: return as(Function::negate);
    case op::UnaryKind::round: return as(Function::round);
    default: return std::nullopt;
  }
}

std::optional<Arithmetic> arithmetic_of(const Op& op) {
  const auto* binary = op.as<op::Binary>();
  if (binary == nullptr) return std::nullopt;
  switch (binary->kind) {
    case op::BinaryKind::add: return Arithmetic::add;
    case op::BinaryKind::subtract: return Arithmetic::subtract;
    case op::BinaryKind::multiply: return Arithmetic::multiply;
    case op::BinaryKind::divide: return Arithmetic::divide;
    case op::BinaryKind::minimum: return Arithmetic::minimum;
    case op::BinaryKind::maximum: return Arithmetic::maximum;
    case op::BinaryKind::prelu: return Arithmetic::prelu;
    default: return std::nullopt;
  }
}

}  // namespace ocellus::cpu
