#include "ocellus/runtime/node.hpp"

#include <utility>
#include "ocellus/runtime/model.hpp"
#include "ocellus/runtime/terminals.hpp"
#include "runtime/core/check.hpp"
#include "runtime/graph/evaluate.hpp"
#include "runtime/graph/node_budget.hpp"

namespace ocellus {
namespace {

thread_local NodeBudget* current_budget = nullptr;

}  // namespace

NodeBudget::NodeBudget() : outer_(std::exchange(current_budget, this)) {}

NodeBudget::~NodeBudget() { current_budget = outer_; }

void NodeBudget::charge(std::size_t ports) {
  // Model readers also create temporary nodes, so allow more than a finished model may have.
  constexpr std::size_t limit = 4 * Model::max_nodes;
  if (current_budget == nullptr) return;
  current_budget->used_ += std::max<std::size_t>(ports / 2, 1);
  check(current_budget->used_ <= limit, "the graph grows over the limit of {} nodes", Model::max_nodes);
}

Port::Port(NodePtr node, std::size_t index) : node_(std::move(node)), index_(index) {
  check(node_ != nullptr, "a port needs a node");
  if (index >= node_->output_count()) {
    fail("there is no port {} on {}, whose output count is {}", index, describe(*node_),
         node_->output_count());
  }
}

Port::Port(NodePtr node) : Port(std::move(node), 0) {
  if (node_->output_count() > 1)
    fail("{} has {} outputs: choose one", describe(*node_), node_->output_count());
}

Descriptor& Port::descriptor() const {
  check(node_ != nullptr, "the port is null");
  return node_->outputs_.at(index_);
}

void Port::set_layout(Layout layout) const {
  const PartialShape& shape = info().shape;
  check(!shape.has_rank() || layout.fits(shape.rank()), "layout {} does not fit shape {}", layout, shape);
  descriptor().layout = std::move(layout);
}

bool Port::has_name(std::string_view name) const {
  return descriptor().names.contains(name) || (node_->is<op::Result>() && node_->input(0).has_name(name));
}

std::string Port::any_name() const {
  if (!descriptor().names.empty()) return *descriptor().names.begin();
  if (!node_->is<op::Result>()) return node_->name();
  const std::string inherited = node_->input(0).any_name();
  return inherited.empty() ? node_->name() : inherited;
}

Node::Node(Op op, Ports inputs, std::string name)
    : op_(std::move(op)), inputs_(std::move(inputs)), name_(std::move(name)) {
  infer();
  NodeBudget::charge(inputs_.size() + outputs_.size());
}

// Releases the inputs in a loop, because recursive destruction of a long chain would overflow the stack.
Node::~Node() {
  Ports pending = std::move(inputs_);
  while (!pending.empty()) {
    const NodePtr source = std::move(pending.back().node_);
    pending.pop_back();
    if (source.use_count() != 1) continue;
    try {
      for (Port& input : source->inputs_) pending.push_back(std::move(input));
    } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): ~Node() of the source frees the rest.
    }
  }
}

const Port& Node::input(std::size_t index) const {
  if (index >= inputs_.size())
    fail("{} has {} inputs, so no input {}", describe(*this), inputs_.size(), index);
  return inputs_[index];
}

Ports Node::outputs() {
  Ports ports;
  for (std::size_t i = 0; i < outputs_.size(); ++i) ports.push_back(output(i));
  return ports;
}

void Node::set_input(std::size_t index, Port source) {
  input(index);
  inputs_[index] = std::move(source);
}

void Node::infer() {
  with_context([&] { return describe(*this); },
               [&] {
                 std::vector<TensorInfo> infos;
                 infos.reserve(inputs_.size());
                 for (const Port& input : inputs_) infos.push_back(input.info());
                 std::vector<TensorInfo> results = op_.infer(infos);
                 outputs_.resize(results.size());
                 for (std::size_t i = 0; i < results.size(); ++i) outputs_[i].info = std::move(results[i]);
               });
}

NodePtr Node::clone(Ports inputs) const {
  NodePtr copy = make_node(op_, std::move(inputs), name_);
  for (std::size_t i = 0; i < std::min(outputs_.size(), copy->outputs_.size()); ++i) {
    Descriptor& output = copy->outputs_[i];
    output = {std::move(output.info), outputs_[i].names, outputs_[i].layout, outputs_[i].runtime_info};
  }
  return copy;
}

void Node::evaluate(Tensors inputs, Tensors outputs) const {
  with_context([&] { return describe(*this); }, [&] { copy_results(op_.run(inputs), outputs); });
}

NodePtr make_node(Op op, Ports inputs, std::string name) {
  return std::make_shared<Node>(std::move(op), std::move(inputs), std::move(name));
}

std::string describe(const Node& node) {
  return node.name().empty() ? std::string(node.type_name())
                             : message("{} '{}'", node.type_name(), node.name());
}

std::string to_string(const Node& node) {
  std::string inputs;
  for (const Port& input : node.inputs()) inputs += message("{}{}", inputs.empty() ? "" : ", ", input.info());
  std::string text = message("{} ({})", describe(node), inputs);
  for (std::size_t i = 0; i < node.output_count(); ++i) {
    text += message("{}{}", i == 0 ? " -> " : ", ", node.output_info(i));
  }
  return text;
}

}  // namespace ocellus
