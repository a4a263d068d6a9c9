// Ops that exist only in graphs lowered for the CPU, and small facts about nodes that its parts share.
#pragma once

#include "runtime/devices/cpu/kernels/rows.hpp"
#include "runtime/graph/rewrite.hpp"
#include "runtime/ops/movement.hpp"

namespace ocellus::cpu {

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

/// ChannelsLast ops, each of which reads the one before. Inputs: the first one's data, then all their
/// operands.
struct Chain {
  static constexpr std::size_t longest = 16;

  struct Link {
    Op op;
    std::size_t operands = 0;
  };
  std::vector<Link> links;

  static std::string_view name() { return "Chain"; }
  std::vector<TensorInfo> infer(Infos inputs) const;
  void evaluate(Tensors inputs, Tensors outputs) const;
};

/// Snaps values to a grid. Inputs: the data, and the table of requantize() with a column for each channel.
struct Requantize {
  static std::string_view name() { return "Requantize"; }
  static std::vector<TensorInfo> infer(Infos inputs);
  static void evaluate(Tensors inputs, Tensors outputs);
};

/// The node's op, from inside Fused.
const Op& head_of(const Node& node);

/// That op from inside ChannelsLast, or null.
template <class T>
const T* channels_last(const Node& node) {
  const auto* wrapper = head_of(node).as<ChannelsLast>();
  return wrapper != nullptr ? wrapper->op.as<T>() : nullptr;
}

/// The vector loop for an op::Unary or an op::Binary, if there is one.
std::optional<Activation> activation_of(const Op& op);
std::optional<Arithmetic> arithmetic_of(const Op& op);

inline Shape static_shape(const Port& port) { return port.info().shape.to_shape(); }
/// Whether all shapes are static, and neither the first input nor any output is empty.
bool has_elements(const Node& node);
bool is_f32(const Node& node);
/// Whether every input but the first is known before the model runs.
bool has_constant_settings(const Node& node);
/// A Transpose's order, spelled out.
Shape transpose_order(const Node& node);
/// Whether the node only gives its input another shape.
bool keeps_element_order(const Node& node);
/// What a Slice with constant bounds takes; nothing for any other node.
std::optional<std::vector<op::Slice::Range>> slice_ranges(const Node& node);

}  // namespace ocellus::cpu
