#include "runtime/devices/cpu/ops.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/graph/evaluate.hpp"
#include "runtime/ops/elementwise.hpp"
#include "runtime/ops/movement.hpp"
#include "runtime/ops/reshape.hpp"

namespace ocellus::cpu {
namespace {

const Op to_channels_first = op::Transpose{{0, 3, 1, 2}};
const Op to_channels_last = op::Transpose{{0, 2, 3, 1}};

std::vector<TensorInfo> apply_op(const Op& op, Infos inputs) { return op.infer(inputs); }
std::vector<Tensor> apply_op(const Op& op, Tensors inputs) { return op.run(inputs); }

template <class Value>
std::vector<Value> through_channels_first(const Op& op, std::span<const Value> inputs) {
  std::vector<Value> arguments(inputs.begin(), inputs.end());
  arguments[0] = apply_op(to_channels_first, inputs.first(1)).front();
  return apply_op(to_channels_last, apply_op(op, arguments));
}

template <class Value>
std::vector<Value> through_links(const Chain& chain, std::span<const Value> inputs) {
  std::vector<Value> values{inputs.front()};
  auto next = inputs.begin() + 1;
  for (const Chain::Link& link : chain.links) {
    for (std::size_t i = 0; i < link.operands; ++i) values.push_back(*next++);
    values = apply_op(link.op, values);
  }
  return values;
}

}  // namespace

std::vector<TensorInfo> ChannelsLast::infer(Infos inputs) const { return through_channels_first(op, inputs); }

void ChannelsLast::evaluate(Tensors inputs, Tensors outputs) const {
  copy_results(through_channels_first(op, inputs), outputs);
}

std::vector<TensorInfo> Chain::infer(Infos inputs) const { return through_links(*this, inputs); }

void Chain::evaluate(Tensors inputs, Tensors outputs) const {
  copy_results(through_links(*this, inputs), outputs);
}

std::vector<TensorInfo> Fused::infer(Infos inputs) const {
  const TensorInfo result = head.infer(inputs.first(head_inputs)).front();
  return {{result.type, result.shape}};
}

void Fused::evaluate(Tensors inputs, Tensors outputs) const {
  std::vector<Tensor> values = head.run(inputs.first(head_inputs));
  std::size_t next = head_inputs;
  for (const Op& step : tail) {
    if (step.as<op::Unary>() == nullptr) values.push_back(inputs[next++]);
    values = step.run(values);
  }
  copy_results(values, outputs);
}

std::vector<TensorInfo> Requantize::infer(Infos inputs) { return {{inputs[0].type, inputs[0].shape}}; }

void Requantize::evaluate(Tensors inputs, Tensors outputs) {
  const std::int64_t width = inputs[1].shape().back();
  requantize({inputs[1].data<float>(), width}, {inputs[0].data<float>(), width},
             {outputs[0].data<float>(), width}, {static_cast<std::int64_t>(inputs[0].size()) / width, width});
}

const Op& head_of(const Node& node) {
  const auto* fused = node.as<Fused>();
  return fused != nullptr ? fused->head : node.op();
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

bool has_constant_settings(const Node& node) {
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
  if (!node.is<op::Slice>() || !has_elements(node) || !has_constant_settings(node)) return std::nullopt;
  std::vector<Tensor> bounds;
  for (const Port& bound : std::span(node.inputs()).subspan(1)) bounds.push_back(value_of(bound));
  return op::Slice::ranges(static_shape(node.input(0)), bounds);
}

}  // namespace ocellus::cpu
