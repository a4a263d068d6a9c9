// The op that exists only in graphs lowered for the CPU, and the mapping from ops to vector loops.
#pragma once

#include "runtime/devices/cpu/kernels/rows.hpp"
#include "runtime/devices/lowering/nodes.hpp"
#include "runtime/devices/lowering/ops.hpp"

namespace ocellus::cpu {

using lowering::channels_last;
using lowering::ChannelsLast;
using lowering::divide_up;
using lowering::Fused;
using lowering::has_constant_trailing_inputs;
using lowering::has_elements;
using lowering::head_of;
using lowering::is_f32;
using lowering::is_identity_resize;
using lowering::keeps_element_order;
using lowering::product;
using lowering::Requantize;
using lowering::slice_ranges;
using lowering::static_shape;
using lowering::transpose_order;

/// A sequence of ChannelsLast ops, each of which reads the output of the one before. They run together, one
/// image row at a time, to stay in the cache. A chain of floats may end in an op that rounds them to bytes.
/// Inputs: the first op's data, then the other operands of every op.
struct Chain {
  /// Without that rounding.
  static constexpr std::size_t max_links = 16;

  struct Link {
    Op op;
    /// The number of the op's inputs besides its data.
    std::size_t operands = 0;
  };
  std::vector<Link> links;

  static std::string_view name() { return "Chain"; }
  std::vector<TensorInfo> infer(Infos inputs) const;
  void evaluate(Tensors inputs, Tensors outputs) const;
};

/// The vector loop for an op::Unary or an op::Binary, if there is one.
std::optional<Activation> activation_of(const Op& op);
std::optional<Arithmetic> arithmetic_of(const Op& op);

}  // namespace ocellus::cpu
