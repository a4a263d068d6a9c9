// A model as an editable graph, before it is compiled.
#pragma once

#include "ocellus/runtime/terminals.hpp"

namespace OCELLUS_API ocellus {

using Nodes = std::vector<NodePtr>;

/// A tensor of a model, by port, by tensor name, or by node name and port number.
using TensorRef = std::variant<Port, std::string, std::pair<std::string, std::size_t>>;

/// A graph with its inputs, outputs and sinks (Assign nodes). A copy shares the nodes; clone() does not.
class Model {
 public:
  static constexpr std::size_t max_nodes = 1'000'000;
  static constexpr std::size_t max_nesting = 32;  ///< The deepest nesting of subgraphs, as in If and Loop.

  /// A Result node is added for each output that is not one already.
  Model(const Ports& outputs, Nodes parameters, Nodes sinks = {}, std::string name = {});
  /// Every output of every node is an output of the model.
  static Model from_nodes(const Nodes& nodes, Nodes parameters, Nodes sinks = {}, std::string name = {});
  /// Copies every node. The constants' tensors are shared, not copied.
  Model clone() const;

  const std::string& name() const { return name_; }
  void set_name(std::string name) { name_ = std::move(name); }
  RuntimeInfo& runtime_info() { return runtime_info_; }
  const RuntimeInfo& runtime_info() const { return runtime_info_; }

  const Nodes& parameters() const { return parameters_; }
  const Nodes& results() const { return results_; }
  const Nodes& sinks() const { return sinks_; }
  /// Every node, in topological order.
  Nodes ordered_nodes() const;
  std::size_t count(std::string_view type_name) const;  ///< The number of nodes with this op type.

  Ports inputs() const;
  Ports outputs() const;
  /// The overloads with no argument require a model with exactly one input, or exactly one output.
  Port input() const;
  Port input(std::size_t index) const;
  Port input(std::string_view name) const;
  Port output() const;
  Port output(std::size_t index) const;
  Port output(std::string_view name) const;
  /// These return -1 for a node or port that is not one of the model's parameters or results. A result is
  /// found by its own output port, or by the port that feeds it.
  std::ptrdiff_t parameter_index(const NodePtr& parameter) const;
  std::ptrdiff_t result_index(const Port& port) const;

  /// Makes a tensor an output, if it is not one yet, and returns that output.
  Port add_output(const TensorRef& tensor);
  Ports add_outputs(const std::vector<TensorRef>& tensors);
  /// Sets new input shapes and reruns shape inference. On an error the model is left unchanged.
  void reshape(const std::map<Port, PartialShape>& shapes);
  /// Shorthands for a model with one input.
  void reshape(const PartialShape& shape) { reshape({{input(), shape}}); }
  void reshape(std::initializer_list<Dimension> shape) { reshape(PartialShape(shape)); }

  /// These edits do not validate.
  void replace_parameter(std::size_t index, NodePtr parameter);
  void set_parameters(Nodes parameters) { parameters_ = std::move(parameters); }
  void set_results(Nodes results) { results_ = std::move(results); }
  void set_sinks(Nodes sinks) { sinks_ = std::move(sinks); }
  /// Checks the graph's structure and reruns shape inference.
  void validate() const;

 private:
  void check_structure(const Nodes& ordered) const;
  Port find(const TensorRef& tensor) const;

  Nodes parameters_;
  Nodes results_;
  Nodes sinks_;
  std::string name_;
  RuntimeInfo runtime_info_;
};

/// A summary of the model: its name, inputs and outputs.
std::string to_string(const Model& model);
/// Whether two models have equal ops, connected in the same way. Names are ignored.
bool same_graph(const Model& a, const Model& b);

/// Runs the model with the ops' reference implementations, with no device. Variables have their initial
/// values.
std::vector<Tensor> evaluate(const Model& model, Tensors inputs);
/// The same, but writes to the caller's tensors. It throws on failure, so it always returns true.
bool evaluate(const Model& model, Tensors inputs, Tensors outputs);

}  // namespace ocellus
