// Converts our ops to those of ONNX's opset 17, for which every execution provider of ONNX Runtime has the
// most kernels. The writer rewrites a graph with these until it holds only OnnxOps.
#pragma once

#include "ocellus/runtime/model.hpp"

namespace ocellus::onnx_writer {

inline constexpr int opset = 17;

/// A placeholder that holds an ONNX node's type and attributes. It cannot run.
struct OnnxOp {
  using Attribute = std::variant<std::int64_t, float, std::string_view, Shape>;

  std::string_view type;
  std::map<std::string_view, Attribute> attributes;
  /// How many optional inputs are left out after the first input.
  std::size_t omitted_inputs = 0;
  std::vector<TensorInfo> outputs;

  std::string_view name() const { return type; }
  std::vector<TensorInfo> infer(Infos /*inputs*/) const { return outputs; }
  static void evaluate(Tensors inputs, Tensors outputs);
};

/// Creates the ONNX node that replaces `node`.
Ports as_onnx(const Node& node, OnnxOp op, Ports inputs);

/// A single value of any rank, as a scalar.
Port as_scalar(const Port& x);
/// Integers of any type and shape, as a list of i64.
Port as_list(const Port& x);
/// The elements of a tensor that has to be known before the model runs.
Shape known_integers(const Port& x);

/// These return the node's outputs, rebuilt as an OnnxOp or decomposed into simpler ops. They return nothing
/// for an op that they do not handle, and throw Unsupported for a form that ONNX Runtime cannot compute.
Ports write_elementwise(const Node& node);
Ports write_quantization(const Node& node);
Ports write_tensor_op(const Node& node);
Ports write_network_op(const Node& node);

/// Makes a constant that is added to each channel after a convolution into its bias. ONNX Runtime computes a
/// convolution in integers only if a QuantizeLinear follows it directly.
void absorb_biases(const Model& model);

}  // namespace ocellus::onnx_writer
