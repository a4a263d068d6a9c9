#include "runtime/execution/state.hpp"

#include "runtime/graph/rewrite.hpp"

namespace ocellus {
namespace {

Model initial_values(const Model& model) {
  const Model copy = model.clone();
  Ports reads;
  for (const NodePtr& node : copy.ordered_nodes()) {
    if (node->is<op::ReadValue>()) reads.emplace_back(node);
  }
  Model initial(reads, copy.parameters());
  rewrite(initial, [](const NodePtr& node) -> Ports {
    if (!node->is<op::ReadValue>()) return {};
    return {node->inputs().empty() ? Port(constant(node->op().run({}).front())) : node->input(0)};
  });
  return initial;
}

}  // namespace

StatelessModel lower_state(const Model& model) {
  Model step = model.clone();
  std::vector<std::string> variables;
  Nodes parameters = step.parameters();
  std::map<std::string, Port> next_values;
  rewrite(step, [&](const NodePtr& node) -> Ports {
    if (const auto* assign = node->as<op::Assign>()) next_values[assign->variable] = node->input(0);
    const auto* read = node->as<op::ReadValue>();
    if (read == nullptr) return {};
    variables.push_back(read->variable);
    parameters.push_back(
        make_node(op::Parameter{node->output_info().type, node->output_info().shape}, {}, read->variable));
    // A variable that is never assigned keeps its value.
    next_values.try_emplace(read->variable, parameters.back());
    return {parameters.back()};
  });

  Nodes results = step.results();
  for (const std::string& variable : variables)
    results.push_back(make_node(op::Result{}, {next_values.at(variable)}));
  step.set_parameters(std::move(parameters));
  step.set_results(std::move(results));
  step.set_sinks({});
  Model initial = variables.empty() ? Model({}, step.parameters()).clone() : initial_values(model);
  return {std::move(step), std::move(initial), std::move(variables)};
}

}  // namespace ocellus
