#include "runtime/devices/lowering/ops.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "runtime/devices/lowering/quantized.hpp"
#include "runtime/graph/evaluate.hpp"
#include "runtime/ops/elementwise.hpp"
#include "runtime/ops/movement.hpp"

namespace ocellus::lowering {
namespace {

const Op to_channels_first = op::Transpose{{0, 3, 1, 2}};
const Op to_channels_last = op::Transpose{{0, 2, 3, 1}};

template <class Value>
std::vector<Value> through_channels_first(const Op& op, std::span<const Value> inputs) {
  std::vector<Value> arguments(inputs.begin(), inputs.end());
  arguments[0] = apply_op(to_channels_first, inputs.first(1)).front();
  return apply_op(to_channels_last, apply_op(op, arguments));
}

}  // namespace

std::vector<TensorInfo> ChannelsLast::infer(Infos inputs) const { return through_channels_first(op, inputs); }

void ChannelsLast::evaluate(Tensors inputs, Tensors outputs) const {
  copy_results(through_channels_first(op, inputs), outputs);
}

std::vector<TensorInfo> Fused::infer(Infos inputs) const {
  const TensorInfo result = head.infer(inputs.first(head_inputs)).front();
  return {{result.type, result.shape}};
}

void Fused::evaluate(Tensors inputs, Tensors outputs) const {
  std::vector<Tensor> values = head.run(inputs.first(head_inputs));
  std::size_t next = head_inputs;
  for (const Op& step : epilogue) {
    if (step.as<op::Unary>() == nullptr) values.push_back(inputs[next++]);
    values = step.run(values);
  }
  copy_results(values, outputs);
}

std::vector<TensorInfo> Requantize::infer(Infos inputs) { return {{inputs[0].type, inputs[0].shape}}; }

void Requantize::evaluate(Tensors inputs, Tensors outputs) {
  const std::int64_t width = inputs[1].shape().back();
  const float* table = inputs[1].data<float>();
  const float* in = inputs[0].data<float>();
  float* out = outputs[0].data<float>();
  // This gives the same bits as the CPU's vector loop does on a processor with FMA instructions.
  for (std::int64_t i = 0; i < static_cast<std::int64_t>(inputs[0].size()); ++i) {
    const auto entry = [&](GridRow row) { return table[row * width + i % width]; };
    const float scaled = std::fma(in[i], entry(in_scale), entry(in_shift));
    const float level = std::rint(std::min(std::max(scaled, entry(lowest_level)), entry(highest_level)));
    out[i] = std::fma(level, entry(out_scale), entry(out_shift));
  }
}

const Op& head_of(const Node& node) {
  const Op& op = float_op_of(node);
  const auto* fused = op.as<Fused>();
  return fused != nullptr ? fused->head : op;
}

bool is_fusable_elementwise(const Op& op) {
  if (const auto* unary = op.as<op::Unary>()) {
    using enum op::UnaryKind;
    static constexpr std::array kinds{relu,  clamp,      leaky_relu, elu,  sigmoid, hard_sigmoid,
                                      swish, hard_swish, tanh,       mish, gelu,    gelu_tanh,
                                      erf,   exp,        sqrt,       abs,  negate,  round};
    return std::ranges::count(kinds, unary->kind) > 0;
  }
  if (const auto* binary = op.as<op::Binary>()) {
    using enum op::BinaryKind;
    static constexpr std::array kinds{add, subtract, multiply, divide, minimum, maximum, prelu};
    return std::ranges::count(kinds, binary->kind) > 0;
  }
  return false;
}

}  // namespace ocellus::lowering
