#include "ocellus/runtime/control_flow.hpp"
#include "runtime/core/check.hpp"
#include "runtime/graph/evaluate.hpp"
#include "runtime/graph/rewrite.hpp"
#include "runtime/ops/body_inference.hpp"
#include "runtime/ops/rules.hpp"

namespace ocellus::op {
namespace {

void bind(std::vector<std::int64_t>& indices, std::size_t position, std::size_t index) {
  check(position < Model::max_nodes, "index {} is out of range", position);
  if (indices.size() <= position) indices.resize(position + 1, unbound);
  indices[position] = static_cast<std::int64_t>(index);
}

std::int64_t input_of(const If::Branch& branch, std::size_t parameter) {
  return parameter < branch.inputs.size() ? branch.inputs[parameter] : unbound;
}

/// The body's arguments, from the node's tensors or ports. An unbound parameter gets `wrap` of zeros.
template <class Value>
std::vector<Value> arguments_of(const If::Branch& branch, std::span<const Value> inputs, const auto& wrap) {
  std::vector<Value> arguments;
  for (const NodePtr& parameter : branch.body->parameters()) {
    const std::int64_t input = input_of(branch, arguments.size());
    arguments.push_back(input == unbound ? Value(wrap(zeros_like(parameter->output_info())))
                                         : inputs[static_cast<std::size_t>(input)]);
  }
  return arguments;
}

template <class Value>
std::vector<Value> outputs_of(const If::Branch& branch, const std::vector<Value>& results) {
  std::vector<Value> outputs;
  for (const std::int64_t result : branch.outputs) {
    outputs.push_back(results[checked_index(result, results.size(), "body result")]);
  }
  return outputs;
}

/// Checks for the errors that do not depend on shapes.
void check_bindings(const If& op, Infos inputs) {
  check(op.then_branch.body && op.else_branch.body, "it needs both bodies");
  op.then_branch.body_inputs(inputs);
  op.else_branch.body_inputs(inputs);
  const Ports first = outputs_of(op.then_branch, op.then_branch.body->outputs());
  const Ports second = outputs_of(op.else_branch, op.else_branch.body->outputs());
  check(first.size() == second.size(), "one branch gives {} outputs, and the other {}", first.size(),
        second.size());
  for (std::size_t i = 0; i < first.size(); ++i) {
    check(first[i].type() == second[i].type(), "output {} is {} in one branch, and {} in the other", i,
          first[i].type(), second[i].type());
  }
}

}  // namespace

If::Branch If::Branch::bound(Body body, const Pairs& inputs, const Pairs& outputs) {
  Branch branch{std::move(body)};
  for (const auto& [input, parameter] : inputs) branch.bind_input(input, parameter);
  for (const auto& [result, output] : outputs) branch.bind_output(result, output);
  return branch;
}

void If::Branch::bind_input(std::size_t node_input, std::size_t parameter) {
  bind(inputs, parameter, node_input);
}

void If::Branch::bind_output(std::size_t result, std::size_t node_output) {
  bind(outputs, node_output, result);
}

std::vector<TensorInfo> If::Branch::body_inputs(Infos node_inputs) const {
  check(inputs.size() <= body->parameters().size(), "body parameter {} is bound, but there are {}",
        inputs.size() - 1, body->parameters().size());
  std::vector<TensorInfo> infos;
  for (const Port& parameter : body->inputs()) {
    infos.push_back(bound_input(node_inputs, input_of(*this, infos.size()), parameter));
  }
  return infos;
}

void If::fields(Fields& field) {
  field("then_body", then_branch.body);
  field("then_inputs", then_branch.inputs);
  field("then_outputs", then_branch.outputs);
  field("else_body", else_branch.body);
  field("else_inputs", else_branch.inputs);
  field("else_outputs", else_branch.outputs);
}

std::vector<TensorInfo> If::infer(Infos inputs) const {
  expect_inputs(inputs, 1, all_inputs);
  expect_single(inputs[0], "the condition");
  check_bindings(*this, inputs);

  const BodyInference inference;
  const auto infer_branch = [&](const Branch& branch) {
    return outputs_of(branch, inference.results(*branch.body, branch.body_inputs(inputs)));
  };
  if (inputs[0].value) return infer_branch(inputs[0].value.item<bool>() ? then_branch : else_branch);

  std::vector<std::vector<TensorInfo>> possible;
  for (const Branch* branch : {&else_branch, &then_branch}) {
    try {
      possible.push_back(infer_branch(*branch));
    } catch (const Error&) {
      if (inference.too_deep() || (branch == &then_branch && possible.empty())) throw;
    }
  }
  std::vector<TensorInfo> outputs;
  for (std::size_t i = 0; i < possible.front().size(); ++i) {
    // Drop any known values, so that the node is not folded away: a branch that is invalid for these shapes
    // must still fail when it is taken.
    outputs.push_back({possible.front()[i].type, possible.front()[i].shape.relax(possible.back()[i].shape)});
  }
  return outputs;
}

void If::evaluate(Tensors inputs, Tensors outputs, const RunBody& run_body) const {
  const bool condition = inputs[0].item<bool>();
  const Branch& branch = condition ? then_branch : else_branch;
  const std::vector<Tensor> results =
      run_body(condition ? 0 : 1, arguments_of(branch, inputs, std::identity{}));
  copy_results(outputs_of(branch, results), outputs);
}

Ports If::inline_branch(bool condition, const Ports& node_inputs) const {
  const Branch& branch = condition ? then_branch : else_branch;
  const auto as_constant = [](Tensor value) { return constant(std::move(value)); };
  return outputs_of(branch, inline_model(*branch.body, arguments_of<Port>(branch, node_inputs, as_constant)));
}

}  // namespace ocellus::op
