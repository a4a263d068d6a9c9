#include "runtime/graph/rewrite.hpp"

#include "runtime/core/check.hpp"

namespace ocellus {

Consumers::Consumers(const Model& model) {
  for (const NodePtr& node : model.ordered_nodes()) {
    for (const Port& input : node->inputs()) readers_[input].push_back(node);
  }
}

const Nodes& Consumers::of(const Port& port) const {
  static const Nodes none;
  const auto found = readers_.find(port);
  return found == readers_.end() ? none : found->second;
}

NodePtr Consumers::sole(const Port& port) const { return of(port).size() == 1 ? of(port).front() : nullptr; }

void Consumers::copy_readers(const Port& replaced, const Port& replacement) {
  readers_[replacement] = of(replaced);
}

bool rewrite(const Model& model, const Rule& rule) {
  std::unordered_map<const Node*, Ports> replacements;
  // This list keeps replaced nodes alive, so that no new node reuses an address that is a key of the map.
  const Nodes ordered = model.ordered_nodes();
  for (const NodePtr& node : ordered) {
    for (std::size_t i = 0; i < node->inputs().size(); ++i) {
      const Port& input = node->input(i);
      if (const auto found = replacements.find(input.node().get()); found != replacements.end()) {
        node->set_input(i, found->second[input.index()]);
      }
    }
    if (!replacements.empty()) node->infer();
    Ports ports = rule(node);
    if (ports.empty()) continue;
    if (ports.size() != node->output_count()) {
      fail("{} has {} outputs, but was replaced with {}", describe(*node), node->output_count(),
           ports.size());
    }
    for (std::size_t i = 0; i < ports.size(); ++i) {
      const NodePtr& replacement = ports[i].node();
      if (replacement->name().empty()) replacement->set_name(node->name());
      // Tensor names never move to or from a parameter: they identify the model's inputs to the user.
      if (replacement->is<op::Parameter>() || node->is<op::Parameter>()) continue;
      ports[i].descriptor().names.merge(node->output(i).descriptor().names);
    }
    replacements[node.get()] = std::move(ports);
  }
  return !replacements.empty();
}

Ports inline_model(const Model& body, const Ports& inputs) {
  check(inputs.size() == body.parameters().size(), "the body takes {} inputs, but was given {}",
        body.parameters().size(), inputs.size());
  std::unordered_map<const Node*, Ports> copies;
  for (std::size_t i = 0; i < inputs.size(); ++i) copies[body.parameters()[i].get()] = {inputs[i]};
  for (const NodePtr& node : body.ordered_nodes()) {
    if (node->is<op::Parameter>()) continue;
    Ports sources;
    for (const Port& input : node->inputs()) sources.push_back(copies.at(input.node().get())[input.index()]);
    copies[node.get()] =
        node->is<op::Result>() ? sources : make_node(node->op(), sources, node->name())->outputs();
  }
  Ports outputs;
  for (const NodePtr& result : body.results()) outputs.push_back(copies.at(result.get()).front());
  return outputs;
}

}  // namespace ocellus
