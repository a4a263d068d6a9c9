// The op that stores a lowered op's tensors as integers.
#pragma once

#include "ocellus/runtime/node.hpp"

namespace ocellus::lowering {

/// What the integers of a tensor stand for: (integer - zero) * step. There is one step and one zero for each
/// channel, or for each filter of weights. Both lists are empty for a tensor of floats.
struct ByteGrid {
  std::vector<float> steps;
  std::vector<float> zeros;

  explicit operator bool() const { return !steps.empty(); }
  bool operator==(const ByteGrid&) const = default;
  /// Whether all the channels share a step and a zero.
  bool is_uniform() const;
  /// A uniform grid for another number of channels.
  ByteGrid resized(std::int64_t channels) const;
  ByteGrid part(std::int64_t first, std::int64_t channels) const;
  /// The nearest bytes to these values.
  Tensor quantize(const Tensor& values) const;
};

/// Computes an op of f32 on tensors that may be stored as integers: activations as u8, and weights as i16. If
/// the output is stored as bytes, the op ends in the Requantize that rounds its values to their grid.
struct Quantized {
  Op op;
  /// One grid for each input.
  std::vector<ByteGrid> grids;
  ByteGrid output;

  std::string_view name() const { return op.name(); }
  std::vector<TensorInfo> infer(Infos inputs) const;
  void evaluate(Tensors inputs, Tensors outputs) const;
};

/// The op that a Quantized node wraps, or the op of any other node.
const Op& float_op_of(const Node& node);

}  // namespace ocellus::lowering
