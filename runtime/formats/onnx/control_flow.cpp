// If, Loop and Scan: the ops with subgraphs.
#include "runtime/ops/control_flow.hpp"

#include "runtime/core/check.hpp"
#include "runtime/formats/onnx/scope.hpp"
#include "runtime/graph/rewrite.hpp"
#include "runtime/ops/composite.hpp"

namespace ocellus::onnx_format {
namespace {

/// Makes the captured tensors inputs of the node, and feeds them to the parameters that stand for them.
void feed_captured(const Ports& captured, Ports& inputs, std::vector<op::Feed>& feeds) {
  for (const Port& port : captured) {
    feeds.push_back(op::Feed::invariant(std::ssize(inputs)));
    inputs.push_back(port);
  }
}

void expect_steady_rank(const Port& parameter, const Port& result) {
  const PartialShape& before = parameter.info().shape;
  const PartialShape& after = result.info().shape;
  check(!before.has_rank() || !after.has_rank() || before.rank() == after.rank(),
        "'{}' changes from {} to {} between iterations", parameter.any_name(), before, after);
}

/// An attribute with an entry for each of `count` tensors, which are 0 if it is absent.
Shape each_of(const OnnxNode& node, std::string_view name, std::size_t count) {
  Shape values = node.attribute(name, Shape(count, 0));
  check(values.size() == count, "expected {} entries in '{}', found {}", count, name, values);
  return values;
}

}  // namespace

Body Scope::Subgraph::body() const { return std::make_shared<Model>(results, parameters, Nodes{}, name); }

// Sizes are left open, so that nothing in a body depends on them.
NodePtr Scope::stand_in(const TensorInfo& info, const std::string& name) const {
  const bool ranked = assumes_ranks_ && info.shape.has_rank();
  return parameter(info.type, ranked ? PartialShape::dynamic(info.shape.rank()) : PartialShape::dynamic(),
                   name);
}

Scope::Subgraph Scope::read_subgraph(const Attributes& attributes, std::string_view name, Infos inputs,
                                     const std::function<void(const Subgraph&)>& check) {
  const auto found = attributes.find(name);
  if (found == attributes.end() || !found->second.proto->has_g()) fail("subgraph '{}' is missing", name);
  const onnx::GraphProto& graph = found->second.proto->g();
  if (graph.input_size() != std::ssize(inputs)) {
    fail("subgraph '{}' should have {} inputs, but has {}", name, inputs.size(), graph.input_size());
  }
  const auto read = [&](bool assumes_ranks) {
    Scope scope = nested(this, found->second.call);
    scope.assumes_ranks_ = assumes_ranks;
    Subgraph& subgraph = scope.captures_;
    for (const onnx::ValueInfoProto& input : graph.input()) {
      subgraph.parameters.push_back(scope.stand_in(inputs[subgraph.parameters.size()], input.name()));
      scope.define(input.name(), subgraph.parameters.back());
    }
    scope.define_initializers(graph);
    subgraph.results = scope.read_nodes(graph);
    subgraph.name = graph.name();
    if (check) check(subgraph);
    return std::move(subgraph);
  };
  // A branch may be meant for other ranks than those at hand, and a loop may change them. The second attempt
  // holds for the subgraphs inside too, so attempts do not multiply with depth.
  try {
    if (assumes_ranks_) return read(true);
  } catch (const Unsupported&) {
    throw;
  } catch (const Error&) {
    return read(false);
  }
  return read(false);
}

Ports Scope::read_control_flow(const OnnxNode& node, const Attributes& attributes) {
  if (node.op_type() == "If") return read_if(node, attributes);
  return node.op_type() == "Loop" ? read_loop(node, attributes) : read_scan(node, attributes);
}

Ports Scope::read_if(const OnnxNode& node, const Attributes& attributes) {
  Ports inputs{node.input(0)};
  const auto branch = [&](std::string_view name) {
    const Subgraph subgraph = read_subgraph(attributes, name, {});
    op::If::Branch result{subgraph.body()};
    for (const Port& port : subgraph.captured) {
      result.inputs.push_back(std::ssize(inputs));
      inputs.push_back(port);
    }
    for (std::size_t i = 0; i < subgraph.results.size(); ++i) result.bind_output(i, i);
    return result;
  };
  op::If op{branch("then_branch"), branch("else_branch")};
  return make_node(std::move(op), inputs)->outputs();
}

// The body takes (counter, condition, carried...) and gives (condition, carried..., scanned...).
Ports Scope::read_loop(const OnnxNode& node, const Attributes& attributes) {
  // To ONNX a negative count means no iterations, and to our Loop no limit.
  Ports inputs{node.has_input(0) ? maximum(node.input(0), 0) : Operand(std::int64_t{-1}).port(),
               node.has_input(1) ? node.input(1) : Operand(true).port()};
  for (std::size_t i = 2; i < node.input_count(); ++i) inputs.push_back(node.input(i));
  std::vector<TensorInfo> infos{{ElementType::i64, {}}, {ElementType::boolean, PartialShape::dynamic()}};
  for (std::size_t i = 2; i < inputs.size(); ++i) infos.push_back(inputs[i].info());
  const std::size_t carried_end = inputs.size() - 1;
  Subgraph subgraph = read_subgraph(attributes, "body", infos, [&](const Subgraph& body) {
    check(body.results.size() >= carried_end, "the body should have at least {} outputs, but has {}",
          carried_end, body.results.size());
    for (std::size_t i = 1; i < carried_end; ++i) expect_steady_rank(body.parameters[i + 1], body.results[i]);
  });

  op::Loop loop{.feeds = {op::Feed{}}, .counter = 0, .condition = 0};
  for (std::int64_t i = 1; i < std::ssize(inputs); ++i) loop.feeds.push_back(op::Feed::carried(i, i - 1));
  feed_captured(subgraph.captured, inputs, loop.feeds);
  for (std::size_t i = 1; i < subgraph.results.size(); ++i) {
    const auto result = static_cast<std::int64_t>(i);
    if (i >= carried_end) subgraph.results[i] = unsqueeze(subgraph.results[i], {0});
    loop.yields.push_back(i < carried_end ? op::Yield::last(result) : op::Yield::joined(result, 0));
  }
  loop.body = subgraph.body();
  return make_node(std::move(loop), inputs)->outputs();
}

// The body takes (state..., one step of each scanned input) and gives (state..., one step of each output).
Ports Scope::read_scan(const OnnxNode& node, const Attributes& attributes) {
  if (node.opset() < 9)
    unsupported("Scan is supported from opset 9, but the model uses opset {}", node.opset());
  Ports inputs = node.inputs();
  const auto scanned = node.attribute<std::size_t>("num_scan_inputs");
  check(scanned >= 1 && scanned <= inputs.size(), "cannot scan {} of {} inputs", scanned, inputs.size());
  const std::size_t states = inputs.size() - scanned;
  const Shape axes = each_of(node, "scan_input_axes", scanned);
  const Shape backwards = each_of(node, "scan_input_directions", scanned);
  std::vector<TensorInfo> infos;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    infos.push_back((i < states ? inputs[i] : gather(inputs[i], 0, axes[i - states])).info());
  }
  Subgraph subgraph = read_subgraph(attributes, "body", infos);
  check(subgraph.results.size() >= states, "the body should have at least {} outputs, but has {}", states,
        subgraph.results.size());

  // A TensorIterator keeps the axis that it cuts, so the body is wrapped in one that drops it.
  op::TensorIterator iterator;
  const Body step = subgraph.body();
  Ports arguments(subgraph.parameters.begin(), subgraph.parameters.end());
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const auto input = static_cast<std::int64_t>(i);
    if (i < states) {
      iterator.feeds.push_back(op::Feed::carried(input, input));
      continue;
    }
    const std::int64_t axis = axes[i - states];
    const op::Slicing reversed{.axis = axis, .start = -1, .stride = -1, .end = 0};
    iterator.feeds.push_back(
        op::Feed::sliced(input, backwards[i - states] != 0 ? reversed : op::Slicing{axis}));
    subgraph.parameters[i] = stand_in(inputs[i].info(), subgraph.parameters[i]->name());
    arguments[i] = squeeze(subgraph.parameters[i], {axis});
  }
  feed_captured(subgraph.captured, inputs, iterator.feeds);
  subgraph.results = inline_model(*step, arguments);

  const Shape output_axes = each_of(node, "scan_output_axes", subgraph.results.size() - states);
  const Shape prepended = each_of(node, "scan_output_directions", output_axes.size());
  for (std::size_t i = 0; i < subgraph.results.size(); ++i) {
    const auto result = static_cast<std::int64_t>(i);
    if (i >= states) subgraph.results[i] = unsqueeze(subgraph.results[i], {output_axes[i - states]});
    iterator.yields.push_back(
        i < states ? op::Yield::last(result)
                   : op::Yield::joined(result, output_axes[i - states], prepended[i - states] != 0));
  }
  iterator.body = subgraph.body();
  return make_node(std::move(iterator), inputs)->outputs();
}

}  // namespace ocellus::onnx_format
