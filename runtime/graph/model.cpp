#include "ocellus/runtime/model.hpp"

#include <algorithm>
#include <memory_resource>
#include <unordered_map>
#include <unordered_set>

#include "runtime/core/check.hpp"
#include "runtime/graph/port_lookup.hpp"

namespace ocellus {
namespace {

NodePtr as_result(const Port& port) {
  check(static_cast<bool>(port), "an output of the model is null");
  if (port.node()->is<op::Result>()) return port.node();
  NodePtr result = make_node(op::Result{}, {port});
  result->output().descriptor() = port.descriptor();
  return result;
}

Ports ports_of(const Nodes& nodes) { return {nodes.begin(), nodes.end()}; }

}  // namespace

Model::Model(const Ports& outputs, Nodes parameters, Nodes sinks, std::string name)
    : parameters_(std::move(parameters)), sinks_(std::move(sinks)), name_(std::move(name)) {
  for (const Port& output : outputs) results_.push_back(as_result(output));
  check_structure(ordered_nodes());
}

Model Model::from_nodes(const Nodes& nodes, Nodes parameters, Nodes sinks, std::string name) {
  Ports outputs;
  for (const NodePtr& node : nodes) std::ranges::copy(node->outputs(), std::back_inserter(outputs));
  return {outputs, std::move(parameters), std::move(sinks), std::move(name)};
}

Model Model::clone() const {
  std::unordered_map<const Node*, NodePtr> copies;
  for (const NodePtr& node : ordered_nodes()) {
    Ports inputs;
    for (const Port& input : node->inputs())
      inputs.emplace_back(copies.at(input.node().get()), input.index());
    copies[node.get()] = node->clone(std::move(inputs));
  }
  Model copy = *this;
  for (Nodes* nodes : {&copy.parameters_, &copy.results_, &copy.sinks_}) {
    for (NodePtr& node : *nodes) node = copies.at(node.get());
  }
  return copy;
}

Nodes Model::ordered_nodes() const {
  Nodes ordered;
  // Every pass calls this function. The pool keeps the map's entries together in memory, because separately
  // allocated entries soon outgrow the CPU cache.
  std::pmr::monotonic_buffer_resource pool;
  std::pmr::unordered_map<const Node*, bool> finished(&pool);  // False while a node is on `path`.
  struct Visit {
    const NodePtr& node;
    bool& finished;
    std::size_t next_input = 0;
  };
  std::vector<Visit> path;
  const auto enter = [&](const NodePtr& node) {
    check(node != nullptr, "the model refers to a null node");
    const auto [state, is_new] = finished.try_emplace(node.get(), false);
    if (is_new) {
      path.push_back({node, state->second});
    } else if (!state->second) {
      fail("the graph has a cycle through {}", describe(*node));
    }
  };
  for (const Nodes* roots : {&parameters_, &sinks_, &results_}) {
    for (const NodePtr& root : *roots) {
      for (enter(root); !path.empty();) {
        const NodePtr& node = path.back().node;
        if (const std::size_t next = path.back().next_input++; next < node->inputs().size()) {
          enter(node->inputs()[next].node());
        } else {
          path.back().finished = true;
          ordered.push_back(node);
          path.pop_back();
        }
      }
    }
  }
  return ordered;
}

std::size_t Model::count(std::string_view type_name) const {
  return static_cast<std::size_t>(std::ranges::count(ordered_nodes(), type_name, &Node::type_name));
}

Ports Model::inputs() const { return ports_of(parameters_); }
Ports Model::outputs() const { return ports_of(results_); }
Port Model::input() const { return only_port(inputs(), "input"); }
Port Model::input(std::size_t index) const { return port_at(inputs(), index, "input"); }
Port Model::input(std::string_view name) const { return port_named(inputs(), name, "input"); }
Port Model::output() const { return only_port(outputs(), "output"); }
Port Model::output(std::size_t index) const { return port_at(outputs(), index, "output"); }
Port Model::output(std::string_view name) const { return port_named(outputs(), name, "output"); }

std::ptrdiff_t Model::parameter_index(const NodePtr& parameter) const {
  const auto found = std::ranges::find(parameters_, parameter);
  return found == parameters_.end() ? -1 : found - parameters_.begin();
}

std::ptrdiff_t Model::result_index(const Port& port) const {
  const auto found = std::ranges::find_if(
      results_, [&](const NodePtr& result) { return result == port.node() || result->input(0) == port; });
  return found == results_.end() ? -1 : found - results_.begin();
}

Port Model::find(const TensorRef& tensor) const {
  const Nodes nodes = ordered_nodes();
  if (const auto* port = std::get_if<Port>(&tensor)) {
    check(std::ranges::count(nodes, port->node()) > 0, "the port is not in the model");
    return *port;
  }
  if (const auto* name = std::get_if<std::string>(&tensor)) {
    for (const NodePtr& node : nodes) {
      for (const Port& port : node->outputs()) {
        if (port.has_name(*name)) return port;
      }
    }
    fail("a tensor named '{}' is not in the model", *name);
  }
  const auto& [name, index] = std::get<2>(tensor);
  const auto found = std::ranges::find(nodes, name, &Node::name);
  check(found != nodes.end(), "a node named '{}' is not in the model", name);
  return (*found)->output(index);
}

Port Model::add_output(const TensorRef& tensor) { return add_outputs({tensor}).front(); }

Ports Model::add_outputs(const std::vector<TensorRef>& tensors) {
  // Look up every tensor first, so that a wrong name leaves the model unchanged.
  Ports ports;
  for (const TensorRef& tensor : tensors) ports.push_back(find(tensor));
  for (Port& port : ports) {
    if (result_index(port) < 0) results_.push_back(as_result(port));
    port = results_[static_cast<std::size_t>(result_index(port))];
  }
  return ports;
}

void Model::reshape(const std::map<Port, PartialShape>& shapes) {
  std::vector<std::pair<NodePtr, Op>> before;
  for (const auto& [port, shape] : shapes) {
    check(parameter_index(port.node()) >= 0, "'{}' is not an input of the model", port.any_name());
    before.emplace_back(port.node(), port.node()->op());
  }
  try {
    for (const auto& [port, shape] : shapes) port.node()->set_op(op::Parameter{port.type(), shape});
    validate();
  } catch (const Error&) {
    for (const auto& [node, op] : before) node->set_op(op);
    validate();
    throw;
  }
}

void Model::replace_parameter(std::size_t index, NodePtr parameter) {
  const Port old = input(index);
  for (const NodePtr& node : ordered_nodes()) {
    for (std::size_t i = 0; i < node->inputs().size(); ++i) {
      if (node->input(i) == old) node->set_input(i, parameter);
    }
  }
  parameters_[index] = std::move(parameter);
}

void Model::validate() const {
  const Nodes ordered = ordered_nodes();
  for (const NodePtr& node : ordered) node->infer();
  check_structure(ordered);
}

void Model::check_structure(const Nodes& ordered) const {
  check(ordered.size() <= max_nodes, "the graph has {} nodes, over the limit of {}", ordered.size(),
        max_nodes);
  std::unordered_set<const Node*> declared;
  for (const NodePtr& node : parameters_) {
    if (!node->is<op::Parameter>()) fail("{} is listed as a parameter", describe(*node));
    if (!declared.insert(node.get()).second) fail("{} is listed twice", describe(*node));
  }
  std::unordered_map<std::string_view, const Node*> unassigned;
  for (const NodePtr& node : ordered) {
    if (node->is<op::Parameter>() && !declared.contains(node.get())) {
      fail("{} is used, but is not among the model's parameters", describe(*node));
    }
    if (const auto* read = node->as<op::ReadValue>()) {
      check(unassigned.emplace(read->variable, node.get()).second, "variable '{}' is read twice",
            read->variable);
    }
  }
  for (const NodePtr& sink : sinks_) {
    const auto* assign = sink->as<op::Assign>();
    if (assign == nullptr) fail("{} is listed as a sink", describe(*sink));
    const auto read = unassigned.extract(assign->variable);
    check(!read.empty(), "variable '{}' is assigned twice, or never read", assign->variable);
    const TensorInfo& variable = read.mapped()->output_info();
    const TensorInfo& value = sink->input(0).info();
    check(variable.type == value.type && variable.shape.compatible(value.shape),
          "variable '{}' is {}, but is assigned {}", assign->variable, variable, value);
  }
}

std::string to_string(const Model& model) {
  return message("Model '{}': inputs {}; outputs {}", model.name(), list_ports(model.inputs()),
                 list_ports(model.outputs()));
}

bool same_graph(const Model& a, const Model& b) {
  if (&a == &b) return true;
  std::unordered_map<const Node*, const Node*> counterparts;
  const auto same_port = [&](const Port& x, const Port& y) {
    return x.index() == y.index() && counterparts.at(x.node().get()) == y.node().get();
  };
  return std::ranges::equal(a.ordered_nodes(), b.ordered_nodes(), [&](const NodePtr& x, const NodePtr& y) {
    counterparts[x.get()] = y.get();
    return x->op() == y->op() && std::ranges::equal(x->inputs(), y->inputs(), same_port);
  });
}

}  // namespace ocellus
