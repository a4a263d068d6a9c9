// Ops on their way to becoming layers.
#pragma once

#include "runtime/formats/ir/attributes.hpp"

namespace ocellus::ir {

/// An op in IR's own terms. It cannot run.
struct LayerOp {
  std::string_view type;
  std::int64_t opset = 1;
  Attributes data;
  std::vector<TensorInfo> outputs;

  std::string_view name() const { return type; }
  std::vector<TensorInfo> infer(Infos /*inputs*/) const { return outputs; }
  static void evaluate(Tensors inputs, Tensors outputs);
};

/// A layer that takes the place of `node`. It may have outputs beyond the node's.
Ports as_layer(const Node& node, LayerOp layer, Ports inputs);

/// Each gives a node's outputs as a LayerOp op or as simpler ops, or nothing if the op is not of its kind. A
/// form that IR cannot express is Unsupported, with words that go after the op's name.
Ports write_tensor_op(const Node& node);
Ports write_network_op(const Node& node);

/// Gives a Loop what IR's needs: a condition, and a trip count that stays within its sliced inputs. IR's
/// TensorIterator cannot be nested, so one inside a body becomes such a Loop. Gives nothing for other ops.
Ports fit_loop(const Node& node, bool nested);

/// The word of an enum's value.
template <class Enum>
std::string_view word_for(std::span<const std::string_view> words, Enum value) {
  return words[static_cast<std::size_t>(value)];
}

}  // namespace ocellus::ir
