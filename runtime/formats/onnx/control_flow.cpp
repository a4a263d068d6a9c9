// If, Loop and Scan: the ops with subgraphs.
#include "ocellus/runtime/control_flow.hpp"

#include "runtime/core/check.hpp"
#include "runtime/formats/onnx/scope.hpp"
#include "runtime/graph/rewrite.hpp"
#include "runtime/ops/composite.hpp"

namespace ocellus::onnx_format {
namespace {

/// Checks loop-carried values: the first `count` results feed the parameters from `first` on, so they must
/// have the same ranks.
void expect_carried(const Nodes& parameters, const Ports& results, std::size_t first, std::size_t count) {
  check(results.size() >= count, "the body should have at least {} outputs, but has {}", count,
        results.size());
  for (std::size_t i = 0; i < count; ++i) {
    const PartialShape& before = parameters[first + i]->output_info().shape;
    const PartialShape& after = results[i].info().shape;
    check(!before.has_rank() || !after.has_rank() || before.rank() == after.rank(),
          "'{}' changes from {} to {} between iterations", parameters[first + i]->name(), before, after);
  }
}

/// The axis and the direction in which a Scan reads an input or stacks an output.
struct ScanAxis {
  std::int64_t axis = 0;
  bool backwards = false;
};
using ScanAxes = std::vector<ScanAxis>;

ScanAxes read_scan_axes(const OnnxNode& node, std::string_view axes_name, std::string_view directions_name,
                        std::size_t count) {
  const Shape axes = node.attribute(axes_name, Shape(count, 0));
  const Shape directions = node.attribute(directions_name, Shape(count, 0));
  check(axes.size() == count && directions.size() == count, "expected {} entries in '{}' and in '{}'", count,
        axes_name, directions_name);
  ScanAxes result;
  for (std::size_t i = 0; i < count; ++i) result.push_back({axes[i], directions[i] != 0});
  return result;
}

/// Builds a Scan as a TensorIterator. `inputs` are the states, the scanned tensors and the loop invariants.
/// `along` has the scanned inputs' axes, and `stacked` the outputs'. A TensorIterator keeps those axes, so
/// `step` is wrapped in a body that squeezes and unsqueezes them.
Ports scan(const Model& step, const Ports& inputs, std::size_t states, const ScanAxes& along,
           const ScanAxes& stacked) {
  op::TensorIterator iterator;
  Nodes parameters;
  Ports arguments;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const auto input = static_cast<std::int64_t>(i);
    arguments.emplace_back(parameters.emplace_back(parameter(inputs[i].type(), PartialShape::dynamic())));
    if (i < states || i >= states + along.size()) {
      iterator.feeds.push_back(i < states ? op::Feed::carried(input, input) : op::Feed::invariant(input));
      continue;
    }
    const auto [axis, backwards] = along[i - states];
    const op::Slicing reversed{.axis = axis, .start = -1, .stride = -1, .end = 0};
    iterator.feeds.push_back(op::Feed::sliced(input, backwards ? reversed : op::Slicing{axis}));
    arguments[i] = squeeze(arguments[i], {axis});
  }
  Ports results = inline_model(step, arguments);
  for (std::size_t i = 0; i < states; ++i)
    iterator.yields.push_back(op::Yield::last(static_cast<std::int64_t>(i)));
  for (const auto [axis, backwards] : stacked) {
    Port& result = results[iterator.yields.size()];
    result = unsqueeze(result, {axis});
    iterator.yields.push_back(op::Yield::joined(std::ssize(iterator.yields), axis, backwards));
  }
  iterator.body = std::make_shared<Model>(results, parameters, Nodes{}, step.name());
  return make_node(std::move(iterator), inputs)->outputs();
}

}  // namespace

Body Scope::Subgraph::body() const { return std::make_shared<Model>(results, parameters, Nodes{}, name); }

// All dimensions are dynamic, so that nothing in a body is specialised to the current shapes.
NodePtr Scope::create_parameter(const TensorInfo& info, const std::string& name) const {
  const bool ranked = assumes_ranks_ && info.shape.has_rank();
  return parameter(info.type, ranked ? PartialShape::dynamic(info.shape.rank()) : PartialShape::dynamic(),
                   name);
}

Scope::Subgraph Scope::read_subgraph(const Attributes& attributes, std::string_view name, Infos inputs,
                                     const std::function<void(const Subgraph&)>& verify) {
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
      subgraph.parameters.push_back(scope.create_parameter(inputs[subgraph.parameters.size()], input.name()));
      scope.define(input.name(), subgraph.parameters.back());
    }
    scope.define_initializers(graph);
    subgraph.results = scope.read_nodes(graph);
    subgraph.name = graph.name();
    if (verify) verify(subgraph);
    return std::move(subgraph);
  };
  // Try with the current ranks, then with dynamic ranks: a branch may be meant for other ranks, and a loop
  // may change them. The second attempt applies to nested subgraphs too, so attempts do not multiply with
  // depth.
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
  // A negative trip count means no iterations in ONNX, but no limit in our Loop.
  Ports inputs{node.has_input(0) ? maximum(node.input(0), 0) : Operand(std::int64_t{-1}).port(),
               node.has_input(1) ? node.input(1) : Operand(true).port()};
  for (std::size_t i = 2; i < node.input_count(); ++i) inputs.push_back(node.input(i));
  std::vector<TensorInfo> infos{{ElementType::i64, {}}, {ElementType::boolean, PartialShape::dynamic()}};
  for (std::size_t i = 2; i < inputs.size(); ++i) infos.push_back(inputs[i].info());
  const std::size_t carried_end = inputs.size() - 1;
  Subgraph subgraph = read_subgraph(attributes, "body", infos, [&](const Subgraph& body) {
    expect_carried(body.parameters, body.results, 1, carried_end);
  });

  op::Loop loop{.feeds = {op::Feed{}}, .counter = 0, .condition = 0};
  for (std::int64_t i = 1; i < std::ssize(inputs); ++i) loop.feeds.push_back(op::Feed::carried(i, i - 1));
  for (const Port& port : subgraph.captured) {
    loop.feeds.push_back(op::Feed::invariant(std::ssize(inputs)));
    inputs.push_back(port);
  }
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
  // Opset 8 had the sequences' lengths as a first input, and a batch axis on every tensor.
  const bool batched = node.opset() < 9;
  if (batched && node.has_input(0)) unsupported("sequences of different lengths are not supported");
  Ports inputs;
  for (std::size_t i = batched ? 1 : 0; i < node.input_count(); ++i) inputs.push_back(node.input(i));
  const auto scanned = node.attribute<std::size_t>("num_scan_inputs");
  check(scanned >= 1 && scanned <= inputs.size(), "cannot scan {} of {} inputs", scanned, inputs.size());
  const std::size_t states = inputs.size() - scanned;
  const ScanAxes along =
      read_scan_axes(node, "scan_input_axes", batched ? "directions" : "scan_input_directions", scanned);

  Nodes sample;  // For opset 8: the parameters of a model that scans one sample of the batch.
  std::vector<TensorInfo> infos;
  for (const Port& input : inputs) {
    const Port whole = batched ? gather(input, 0) : input;
    const std::size_t i = infos.size();
    infos.push_back((i < states ? whole : gather(whole, 0, along[i - states].axis)).info());
    sample.push_back(parameter(whole.type(), PartialShape::dynamic()));
  }
  const Subgraph step = read_subgraph(attributes, "body", infos, [&](const Subgraph& body) {
    expect_carried(body.parameters, body.results, 0, states);
  });
  const ScanAxes stacked =
      read_scan_axes(node, "scan_output_axes", "scan_output_directions", step.results.size() - states);
  for (const Port& port : step.captured) {
    inputs.push_back(port);
    sample.push_back(parameter(port.type(), PartialShape::dynamic()));
  }
  if (!batched) return scan(*step.body(), inputs, states, along, stacked);
  const Model one_sample(scan(*step.body(), {sample.begin(), sample.end()}, states, along, stacked), sample);
  return scan(one_sample, inputs, 0, ScanAxes(infos.size()), ScanAxes(step.results.size()));
}

}  // namespace ocellus::onnx_format
