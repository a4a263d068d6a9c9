// Traverses a model without changing it, either to evaluate it on tensors or to infer types and shapes.
#include <unordered_map>

#include "ocellus/runtime/model.hpp"
#include "runtime/core/check.hpp"
#include "runtime/graph/evaluate.hpp"

namespace ocellus {
namespace {

template <class Value, class Apply>
std::vector<Value> walk(const Model& model, std::span<const Value> inputs, const Apply& apply) {
  const Nodes& parameters = model.parameters();
  check(inputs.size() == parameters.size(), "the model takes {} inputs, but was given {}", parameters.size(),
        inputs.size());
  std::unordered_map<const Node*, std::vector<Value>> values;
  for (std::size_t i = 0; i < inputs.size(); ++i) values[parameters[i].get()] = {inputs[i]};
  for (const NodePtr& node : model.ordered_nodes()) {
    if (node->is<op::Parameter>()) continue;
    std::vector<Value> arguments;
    for (const Port& input : node->inputs())
      arguments.push_back(values.at(input.node().get()).at(input.index()));
    values[node.get()] =
        with_context([&] { return describe(*node); }, [&] { return apply(node->op(), arguments); });
  }
  std::vector<Value> outputs;
  for (const NodePtr& result : model.results()) outputs.push_back(values.at(result.get()).front());
  return outputs;
}

}  // namespace

std::vector<Tensor> evaluate(const Model& model, Tensors inputs) {
  for (std::size_t i = 0; i < std::min(inputs.size(), model.parameters().size()); ++i) {
    expect_fit(model.input(i), inputs[i]);
  }
  return evaluate_body(model, inputs);
}

std::vector<Tensor> evaluate_body(const Model& body, Tensors inputs) {
  return walk(body, inputs, [](const Op& op, Tensors arguments) {
    const auto* constant_op = op.as<op::Constant>();
    return constant_op != nullptr ? std::vector{constant_op->value} : op.run(arguments);
  });
}

bool evaluate(const Model& model, Tensors inputs, Tensors outputs) {
  copy_results(evaluate(model, inputs), outputs);
  return true;
}

std::vector<TensorInfo> infer_outputs(const Model& model, Infos inputs) {
  return walk(model, inputs, [](const Op& op, Infos arguments) { return op.infer(arguments); });
}

}  // namespace ocellus
