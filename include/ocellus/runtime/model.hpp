#pragma once

#include "ocellus/runtime/terminals.hpp"

namespace OCELLUS_API ocellus {

using Nodes = std::vector<NodePtr>;

/// A tensor of a model, by port, by tensor name, or by node name and port number.
using TensorRef = std::variant<Port, std::string, std::pair<std::string, std::size_t>>;

/// A graph with its inputs, outputs and sinks. A copy shares the nodes; clone() does not.
class Model {
 public:
  static constexpr std::size_t max_nodes = 1'000'000;
  static constexpr std::size_t max_nesting = 32;

  /// An output that is not a Result gets one.
  Model(const Ports& outputs, Nodes parameters, Nodes sinks = {}, std::string name = {});
  /// Every output of every node is an output of the model.
  static Model from_nodes(const Nodes& nodes, Nodes parameters, Nodes sinks = {}, std::string name = {});
  /// Constants' tensors are shared.
  Model clone() const;

  const std::string& name() const { return name_; }
  void set_name(std::string name) { name_ = std::move(name); }
  RuntimeInfo& runtime_info() { return runtime_info_; }
  const RuntimeInfo& runtime_info() const { return runtime_info_; }

  const Nodes& parameters() const { return parameters_; }
  const Nodes& results() const { return results_; }
  const Nodes& sinks() const { return sinks_; }
  /// Every node, each after its inputs.
  Nodes ordered_nodes() const;
  std::size_t count(std::string_view type_name) const;

  Ports inputs() const;
  Ports outputs() const;
  /// With no argument: the only one.
  Port input() const;
  Port input(std::size_t index) const;
  Port input(std::string_view name) const;
  Port output() const;
  Port output(std::size_t index) const;
  Port output(std::string_view name) const;
  /// -1 for an outsider. A result is found by its own output or by the port that it returns.
  std::ptrdiff_t parameter_index(const NodePtr& parameter) const;
  std::ptrdiff_t result_index(const Port& port) const;

  /// Makes a tensor an output, if it is not one yet, and returns that output.
  Port add_output(const TensorRef& tensor);
  Ports add_outputs(const std::vector<TensorRef>& tensors);
  /// Gives inputs new shapes and infers the rest anew. On an error the model is left as it was.
  void reshape(const std::map<Port, PartialShape>& shapes);
  /// For a model with one input.
  void reshape(const PartialShape& shape) { reshape({{input(), shape}}); }
  void reshape(std::initializer_list<Dimension> shape) { reshape(PartialShape(shape)); }

  /// These edits do not validate.
  void replace_parameter(std::size_t index, NodePtr parameter);
  void set_parameters(Nodes parameters) { parameters_ = std::move(parameters); }
  void set_results(Nodes results) { results_ = std::move(results); }
  void set_sinks(Nodes sinks) { sinks_ = std::move(sinks); }
  /// Checks the structure and infers every shape anew.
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

/// Its kind, name, inputs and outputs.
std::string to_string(const Model& model);
/// Whether the two have equal ops, wired alike. Names do not count.
bool same_graph(const Model& a, const Model& b);

/// The reference maths, with no device. Variables have their first values.
std::vector<Tensor> evaluate(const Model& model, Tensors inputs);
/// Into the caller's tensors. Failure is an error, so it returns true.
bool evaluate(const Model& model, Tensors inputs, Tensors outputs);

}  // namespace ocellus
