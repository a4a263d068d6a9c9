// Ops that exist only in lowered graphs, on both the CPU and the GPU.
#pragma once

#include "runtime/devices/lowering/requantize_table.hpp"
#include "runtime/graph/rewrite.hpp"

namespace ocellus::lowering {

/// A 2-D convolution or pooling whose first input and output are [N, H, W, C].
struct ChannelsLast {
  Op op;

  std::string_view name() const { return op.name(); }
  std::vector<TensorInfo> infer(Infos inputs) const;
  void evaluate(Tensors inputs, Tensors outputs) const;
};

/// A two-input op (the head) followed by elementwise ops (the epilogue), which run while the result is still
/// in the cache. Each epilogue op that has a second operand takes the node's next input, which holds one
/// value per channel or one per element.
struct Fused {
  static constexpr std::size_t head_inputs = 2;

  Op head;
  std::vector<Op> epilogue;

  std::string_view name() const { return head.name(); }
  std::vector<TensorInfo> infer(Infos inputs) const;
  void evaluate(Tensors inputs, Tensors outputs) const;
};

/// Quantises f32 values and dequantises them again, which rounds them to a grid. Inputs: the data, and the
/// table that GridRow describes.
struct Requantize {
  static std::string_view name() { return "Requantize"; }
  static std::vector<TensorInfo> infer(Infos inputs);
  static void evaluate(Tensors inputs, Tensors outputs);
};

/// Lets one template serve both infer() and evaluate() of an op that wraps other ops.
inline std::vector<TensorInfo> apply_op(const Op& op, Infos inputs) { return op.infer(inputs); }
inline std::vector<Tensor> apply_op(const Op& op, Tensors inputs) { return op.run(inputs); }

/// The head op of a Fused node, or the op of any other node.
const Op& head_of(const Node& node);

/// The T that the node's head op wraps in ChannelsLast, or null if there is none.
template <class T>
const T* channels_last(const Node& node) {
  const auto* wrapper = head_of(node).as<ChannelsLast>();
  return wrapper != nullptr ? wrapper->op.as<T>() : nullptr;
}

/// Whether the op is an op::Unary or an op::Binary that may be part of a Fused node's epilogue. Each of these
/// needs a CPU vector loop: see cpu::activation_of() and cpu::arithmetic_of().
bool is_fusable_elementwise(const Op& op);

}  // namespace ocellus::lowering
