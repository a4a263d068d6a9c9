// LowLatency2 and MakeStateful: passes that keep a model's recurrent state in variables (ReadValue and Assign
// pairs), so that it lasts from one inference to the next.
#include "ocellus/runtime/passes.hpp"

#include <algorithm>

#include "ocellus/runtime/control_flow.hpp"
#include "runtime/core/check.hpp"
#include "runtime/graph/rewrite.hpp"
#include "runtime/ops/body_inference.hpp"
#include "runtime/ops/builder.hpp"
#include "runtime/ops/movement.hpp"
#include "runtime/ops/recurrent.hpp"

namespace ocellus {
namespace {

using op::unbound;

/// Adds variables to a model, under names that it does not use yet.
class Variables {
 public:
  Variables(const Model& model, bool from_zeros) : sinks_(model.sinks()), from_zeros_(from_zeros) {
    for (const NodePtr& node : model.ordered_nodes()) {
      if (const auto* read = node->as<op::ReadValue>()) taken_.insert(read->variable);
    }
  }

  /// Creates a variable to use in place of `first`, the initial value, and returns the port that reads it.
  Port read(const Node& owner, Port first) {
    const std::string stem(owner.name().empty() ? owner.type_name() : owner.name());
    std::string name;
    for (int number = 0; name.empty() || !taken_.insert(name).second; ++number)
      name = message("{}/variable_{}", stem, number);
    if (from_zeros_)
      first = make_node(op::Broadcast{}, {constant(Tensor(first.type(), {})), shape_of(first)});
    return make_node(op::ReadValue{name, first.type()}, {first}, name);
  }
  void assign(const Port& variable, const Port& next) {
    sinks_.push_back(make_node(op::Assign{variable.node()->as<op::ReadValue>()->variable}, {next}));
  }
  const Nodes& sinks() const { return sinks_; }

 private:
  Nodes sinks_;
  bool from_zeros_;
  std::set<std::string> taken_;
};

bool is_variable(const Port& port) { return port.node()->is<op::ReadValue>(); }
bool is_sliced(const op::Feed& feed) { return feed.slicing.has_value(); }

Ports recurrent_state_to_variables(const Node& node, const op::Recurrent& layer, Variables& variables) {
  constexpr std::size_t first_state = 5;  // The input that holds the initial hidden state.
  if (layer.direction != op::Recurrent::Direction::forward || is_variable(node.input(first_state))) return {};
  const std::size_t states = node.output_count() - 1;
  Ports inputs = node.inputs();
  for (Port& state : std::span(inputs).subspan(first_state, states)) state = variables.read(node, state);
  Ports outputs = make_node(layer, inputs)->outputs();
  for (std::size_t i = 0; i < states; ++i) variables.assign(inputs[first_state + i], outputs[i + 1]);
  return outputs;
}

const Port& at(const Ports& ports, std::int64_t index) { return ports.at(static_cast<std::size_t>(index)); }

Dimension sliced_size(const Ports& inputs, const op::Feed& feed) {
  const PartialShape shape = at(inputs, feed.input).shape();
  return shape.has_rank() ? shape[normalize_axis(feed.slicing->axis, shape.rank())] : Dimension::dynamic();
}

bool runs_once(const Node& node, const op::Loop& loop) {
  if (node.is<op::Loop>()) {
    const Tensor& trips = node.input(0).info().value;
    const Tensor& starts = node.input(1).info().value;
    if (!starts || !starts.item<bool>() || !trips || trips.item<std::int64_t>() == 0) return false;
    if (trips.item<std::int64_t>() == 1 && std::ranges::none_of(loop.feeds, is_sliced)) return true;
  }
  const auto is_whole = [&](const op::Feed& feed) {
    return !feed.slicing || sliced_size(node.inputs(), feed) == feed.slicing->part_size;
  };
  return std::ranges::any_of(loop.feeds, is_sliced) && std::ranges::all_of(loop.feeds, is_whole);
}

Ports inline_once(const op::Loop& loop, const Ports& inputs) {
  Ports arguments;
  for (const Port& parameter : loop.body->inputs()) {
    const std::int64_t input =
        arguments.size() < loop.feeds.size() ? loop.feeds[arguments.size()].input : unbound;
    // The counter, too, is 0 in the only iteration.
    arguments.push_back(input == unbound ? Port(constant(op::zeros_like(parameter.info())))
                                         : at(inputs, input));
  }
  const Ports results = inline_model(*loop.body, arguments);
  Ports outputs;
  for (const op::Yield& yield : loop.yields) outputs.push_back(at(results, yield.result));
  return outputs;
}

Ports back_edges_to_variables(const Node& node, op::Loop loop, Variables& variables) {
  const bool once = runs_once(node, loop);
  if (!once && std::ranges::none_of(loop.feeds, is_sliced)) return {};
  // Each variable becomes a new input, because other body parameters may read the same initial value.
  Ports inputs = node.inputs();
  for (op::Feed& feed : loop.feeds) {
    if (feed.back_edge == unbound || feed.input == unbound || feed.back_edge == loop.condition) continue;
    if (is_variable(at(inputs, feed.input))) continue;
    inputs.push_back(variables.read(node, at(inputs, feed.input)));
    feed.input = std::ssize(inputs) - 1;
    loop.yields.push_back(op::Yield::last(feed.back_edge));
  }
  if (inputs.size() == node.inputs().size()) return {};

  const Op op = node.is<op::Loop>() ? Op(loop) : op::TensorIterator{loop.body, loop.feeds, loop.yields};
  Ports outputs = once ? inline_once(loop, inputs) : make_node(op, inputs)->outputs();
  for (std::size_t i = node.inputs().size(), k = node.output_count(); i < inputs.size(); ++i, ++k) {
    variables.assign(inputs[i], outputs[k]);
  }
  outputs.resize(node.output_count());
  return outputs;
}

}  // namespace

void LowLatency2::operator()(Model& model) const {
  Variables variables(model, use_const_initializer);
  rewrite(model, [&](const NodePtr& node) -> Ports {
    if (const auto* layer = node->as<op::Recurrent>())
      return recurrent_state_to_variables(*node, *layer, variables);
    if (const auto* loop = node->as<op::Loop>()) return back_edges_to_variables(*node, *loop, variables);
    const auto* iterator = node->as<op::TensorIterator>();
    if (iterator == nullptr) return {};
    return back_edges_to_variables(*node, {iterator->body, iterator->feeds, iterator->yields}, variables);
  });
  model.set_sinks(variables.sinks());
  model.validate();
}

void MakeStateful::operator()(Model& model) const {
  // Edit a copy, so that an error leaves the model unchanged.
  Model edited = model.clone();
  Nodes parameters = edited.parameters();
  Nodes results = edited.results();
  Nodes sinks = edited.sinks();
  std::map<NodePtr, Port> reads;
  for (const auto& [input_name, output_name] : pairs) {
    const Port input = edited.input(input_name);
    const NodePtr result = edited.output(output_name).node();
    check(std::erase(parameters, input.node()) == 1, "input '{}' is in two pairs", input_name);
    std::erase(results, result);
    reads[input.node()] = make_node(op::ReadValue{input_name, input.type(), input.shape()});
    sinks.push_back(make_node(op::Assign{input_name}, result->inputs()));
  }
  edited.set_sinks(sinks);
  rewrite(edited,
          [&](const NodePtr& node) { return reads.contains(node) ? Ports{reads.at(node)} : Ports{}; });
  edited.set_parameters(parameters);
  edited.set_results(results);
  edited.validate();
  model = edited;
}

}  // namespace ocellus
