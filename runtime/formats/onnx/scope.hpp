// Converts the nodes of an ONNX graph, subgraph or function call, and resolves their tensor names.
#pragma once

#include <set>
#include "ocellus/runtime/model.hpp"
#include "runtime/formats/onnx/catalog.hpp"
#include "runtime/formats/onnx/tensors.hpp"

namespace ocellus::onnx_format {

/// The state that all the scopes of one model share.
struct Import {
  const onnx::ModelProto& model;
  ModelFile model_file;
  Catalog catalog;
  /// The number of nodes read. A function's nodes count once per call, since nested calls grow exponentially.
  std::size_t nodes_read = 0;
  /// The bytes that function calls have read again. The first call of each function is not counted.
  std::size_t bytes_repeated = 0;
  std::set<const Function*> called;

  /// Adds `part` to `bytes_repeated`, and fails if that is over the limit.
  void count_repeated(const google::protobuf::MessageLite& part);
};

/// Holds the named tensors of a graph, a subgraph or a function call, and converts its nodes.
class Scope {
 public:
  explicit Scope(Import& import) : import_(import) {}

  void define(const std::string& name, Port port);
  void define_initializers(const onnx::GraphProto& graph);
  /// A subgraph also sees the names of the graphs around it.
  bool is_defined(const std::string& name) const;
  /// Converts the nodes that the graph's outputs need, and returns those outputs.
  Ports read_nodes(const onnx::GraphProto& graph);

 private:
  /// A subgraph as a model. It has a parameter for each of its inputs, and then one for each captured tensor.
  struct Subgraph {
    Nodes parameters;
    Ports results;
    Ports captured;  ///< The tensors of enclosing graphs that the subgraph reads.
    std::string name;

    Body body() const;
  };
  /// A Call is one call of a function that the model defines. An Attribute keeps the call in which it was
  /// written, since a subgraph may refer to that call's attributes.
  struct Call;
  struct Attribute {
    const onnx::AttributeProto* proto = nullptr;
    const Call* call = nullptr;
  };
  using Attributes = std::map<std::string, Attribute, std::less<>>;
  struct Call {
    const onnx::FunctionProto& function;
    Attributes attributes;
  };

  Scope nested(Scope* outer, const Call* call) const;
  Port find(const std::string& name);
  Ports read_nodes(const NodeProtos& nodes, const std::vector<std::string>& outputs);
  void read_node(const onnx::NodeProto& node);
  Ports apply(const onnx::NodeProto& node, Ports inputs);
  std::int64_t opset_for(const onnx::NodeProto& node) const;
  Attributes attributes_of(const onnx::NodeProto& node) const;
  Ports call(const Function& function, const Ports& inputs, Attributes attributes) const;

  // In control_flow.cpp.
  Ports read_control_flow(const OnnxNode& node, const Attributes& attributes);
  /// `verify` may reject the subgraph, which is then read again with parameters of dynamic rank.
  Subgraph read_subgraph(const Attributes& attributes, std::string_view name, Infos inputs,
                         const std::function<void(const Subgraph&)>& verify = {});
  Ports read_if(const OnnxNode& node, const Attributes& attributes);
  Ports read_loop(const OnnxNode& node, const Attributes& attributes);
  Ports read_scan(const OnnxNode& node, const Attributes& attributes);
  /// Creates the parameter through which this subgraph receives a tensor from outside.
  NodePtr create_parameter(const TensorInfo& info, const std::string& name) const;

  Import& import_;
  Scope* outer_ = nullptr;      ///< A subgraph's enclosing scope, else null.
  const Call* call_ = nullptr;  ///< The function call that is being read, or null outside any.
  std::size_t depth_ = 0;
  /// Whether a subgraph's parameters take the ranks of the tensors that they receive.
  bool assumes_ranks_ = true;
  /// The tensors by name. An omitted optional input of a function is a null port.
  std::unordered_map<std::string, Port> tensors_;
  Subgraph captures_;  ///< The subgraph that this scope is building, with the tensors captured so far.
};

}  // namespace ocellus::onnx_format
