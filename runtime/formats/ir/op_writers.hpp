// Converts ops to OpenVINO IR layers. The writer rewrites the graph with these until it holds only layers.
#pragma once

#include "runtime/formats/ir/attributes.hpp"

namespace ocellus::ir {

/// A placeholder op that holds an IR layer's type, version and attributes. It cannot run.
struct LayerOp {
  std::string_view type;
  std::int64_t opset = 1;
  Attributes data;  ///< The attributes of the layer's <data> element.
  std::vector<TensorInfo> outputs;

  std::string_view name() const { return type; }
  std::vector<TensorInfo> infer(Infos /*inputs*/) const { return outputs; }
  static void evaluate(Tensors inputs, Tensors outputs);
};

/// Creates the layer that replaces `node`. `layer.outputs` lists any extra outputs that the layer has after
/// the node's own.
Ports as_layer(const Node& node, LayerOp layer, Ports inputs);

/// These return the node's outputs, rebuilt as a LayerOp or decomposed into simpler ops. They return nothing
/// for an op that they do not handle. A form that IR cannot express throws Unsupported, with a message that
/// continues the op's name, such as "with peepholes".
Ports write_tensor_op(const Node& node);
Ports write_network_op(const Node& node);

/// Returns a FakeQuantize for a Dequantize that undoes a Quantize to bytes, and nothing for any other node.
Ports join_quantize_pair(const Node& node);

/// Adds what IR requires of a Loop: a condition, and a trip count that stays within its sliced inputs. IR's
/// TensorIterator cannot be nested, so one inside a body becomes such a Loop. Returns nothing for other ops.
Ports adapt_loop(const Node& node, bool nested);

/// IR's name for an enum value.
template <class Enum>
std::string_view name_for(std::span<const std::string_view> names, Enum value) {
  return names[static_cast<std::size_t>(value)];
}

}  // namespace ocellus::ir
