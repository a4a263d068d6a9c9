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

/// A two-input op whose result goes through elementwise ops while it is still in the cache. Each of those
/// that has a second operand takes the node's next input: one value for each channel, or for each element.
struct Fused {
  static constexpr std::size_t head_inputs = 2;

  Op head;
  std::vector<Op> tail;

  std::string_view name() const { return head.name(); }
  std::vector<TensorInfo> infer(Infos inputs) const;
  void evaluate(Tensors inputs, Tensors outputs) const;
};

/// Snaps values to a grid. Inputs: the data, and the table of requantize() with a column for each channel.
struct Requantize {
  static std::string_view name() { return "Requantize"; }
  static std::vector<TensorInfo> infer(Infos inputs);
  static void evaluate(Tensors inputs, Tensors outputs);
};

/// Lets one template serve both infer() and evaluate() of an op that wraps other ops.
inline std::vector<TensorInfo> apply_op(const Op& op, Infos inputs) { return op.infer(inputs); }
inline std::vector<Tensor> apply_op(const Op& op, Tensors inputs) { return op.run(inputs); }

/// The node's op, from inside Fused.
const Op& head_of(const Node& node);

/// That op from inside ChannelsLast, or null.
template <class T>
const T* channels_last(const Node& node) {
  const auto* wrapper = head_of(node).as<ChannelsLast>();
  return wrapper != nullptr ? wrapper->op.as<T>() : nullptr;
}

/// Whether the op is an op::Unary or an op::Binary that may go into the tail of a Fused node. The CPU has a
/// vector loop for each of these.
bool is_fusable_elementwise(const Op& op);

}  // namespace ocellus::lowering
