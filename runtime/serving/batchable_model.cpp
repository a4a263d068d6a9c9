#include "runtime/serving/batchable_model.hpp"

#include <algorithm>

#include "runtime/core/check.hpp"
#include "runtime/execution/state.hpp"
#include "runtime/graph/evaluate.hpp"

namespace ocellus::serving {
namespace {

using StatePorts = std::vector<BatchPorts::StatePort>;

/// By default only samples up to this size are batched. A larger one keeps a core busy by itself, and a batch
/// of them would overflow the cache.
constexpr std::int64_t small_sample_elements = std::int64_t{1} << 15U;
constexpr int small_sample_batch = 8;

bool has_axis(const PartialShape& shape, std::size_t axis) { return shape.has_rank() && axis < shape.rank(); }

bool has_size(const PartialShape& shape, std::size_t axis, std::int64_t size) {
  return has_axis(shape, axis) && shape[axis] == Dimension(size);
}

StatePorts feedback_ports(const Model& model, const std::vector<Feedback>& feedback) {
  StatePorts pairs;
  for (const Feedback& pair : feedback) {
    const Port input = model.input(pair.input);
    pairs.push_back(
        {.input = static_cast<std::size_t>(model.parameter_index(input.node())),
         .output = static_cast<std::size_t>(model.result_index(model.output(pair.output))),
         .batch_axis = normalize_axis(pair.batch_axis, std::max<std::size_t>(input.shape().rank(), 1))});
    check(pairs.back().input != 0, "the model's first input, '{}', cannot be its state", pair.input);
  }
  check(
      model.parameters().size() == pairs.size() + 1,
      "the model has {} inputs, but only one can take data and {} are named as state; describe it in a card",
      model.parameters().size(), pairs.size());
  return pairs;
}

/// Returns the input shapes with the batch size set to `size`.
std::map<Port, PartialShape> rebatched(const Model& model, const StatePorts& state, Dimension size) {
  std::map<Port, PartialShape> shapes;
  const auto set = [&](std::size_t input, std::size_t axis) {
    PartialShape shape = model.input(input).shape();
    check(has_axis(shape, axis), "an input has no batch axis");
    shape[axis] = size;
    shapes.emplace(model.input(input), std::move(shape));
  };
  set(0, 0);
  for (const auto& port : state) set(port.input, port.batch_axis);
  return shapes;
}

/// Returns, for each output, whether its batch axis has this size when the inputs' do. All are false if shape
/// inference fails.
std::vector<bool> outputs_with_batch(const Model& model, const StatePorts& state, std::int64_t size) {
  std::vector<bool> has_batch(model.results().size());
  try {
    const auto shapes = rebatched(model, state, size);
    std::vector<TensorInfo> inputs;
    for (const Port& input : model.inputs()) inputs.push_back({input.type(), shapes.at(input)});
    const std::vector<TensorInfo> outputs = infer_outputs(model, inputs);
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      const auto port = std::ranges::find(state, i, &BatchPorts::StatePort::output);
      has_batch[i] = has_size(outputs[i].shape, port != state.end() ? port->batch_axis : 0, size);
    }
  } catch (const Error&) {
    has_batch.assign(has_batch.size(), false);
  }
  return has_batch;
}

bool takes_batch(const Model& model, const StatePorts& state, std::int64_t size) {
  return std::ranges::all_of(outputs_with_batch(model, state, size), std::identity());
}

/// Reshapes a model that was exported with a larger batch size to a batch of one. Returns false if the model
/// hard-codes its batch size.
bool reduce_to_one_sample(Model& model, const StatePorts& pairs, std::int64_t declared) {
  if (takes_batch(model, pairs, declared) && !takes_batch(model, pairs, 1)) return false;
  with_context([&] { return message("the model's batch of {} cannot be reduced to one sample", declared); },
               [&] { model.reshape(rebatched(model, pairs, 1)); });
  return true;
}

Tensor zeros_for(const Port& input, std::size_t batch_axis) {
  Shape shape;
  const PartialShape declared = input.shape();
  for (const Dimension size : declared.dimensions()) {
    shape.push_back(size.is_static() && shape.size() != batch_axis ? size.size() : 1);
  }
  return {input.type(), shape};
}

/// Variables do not declare a batch axis. Choose an axis whose size can be 1: `preferred`, or else the first
/// such axis.
void guess_batch_axes(const Model& model, std::span<BatchPorts::StatePort> variables, std::size_t preferred) {
  for (auto& variable : variables) {
    const PartialShape shape = model.input(variable.input).shape();
    const auto may_be_batch = [&](std::size_t axis) {
      return !has_axis(shape, axis) || shape[axis].compatible(1);
    };
    variable.batch_axis = has_axis(shape, preferred) && may_be_batch(preferred) ? preferred : 0;
    while (!may_be_batch(variable.batch_axis)) ++variable.batch_axis;
  }
}

bool make_batch_dynamic(Model& model, BatchPorts& ports) {
  for (const std::size_t preferred : {0, 1}) {
    guess_batch_axes(model, std::span(ports.state).subspan(ports.zeros.size()), preferred);
    if (!takes_batch(model, ports.state, 2)) continue;
    try {
      model.reshape(rebatched(model, ports.state, Dimension::dynamic()));
      return true;
    } catch (const Error&) {
      break;
    }
  }
  return false;
}

int default_batch_size(PartialShape sample) {
  if (!has_axis(sample, 0)) return 1;
  sample[0] = 1;
  return sample.is_static() && element_count(sample.to_shape()) <= small_sample_elements ? small_sample_batch
                                                                                         : 1;
}

}  // namespace

BatchableModel make_batchable(const Model& model, const std::vector<Feedback>& feedback, int batch_size) {
  BatchableModel batchable{model.clone(),
                           {.state = feedback_ports(model, feedback), .outputs = model.results().size()}};
  BatchPorts& ports = batchable.ports;
  for (const auto& pair : ports.state)
    ports.zeros.push_back(zeros_for(model.input(pair.input), pair.batch_axis));

  const PartialShape sample = model.input(0).shape();
  const std::int64_t declared = has_axis(sample, 1) && sample[0].is_static() ? sample[0].size() : 1;
  if (declared > 1 && !reduce_to_one_sample(batchable.model, ports.state, declared)) {
    if (!model.sinks().empty()) unsupported("a model with variables must be able to take a batch of one");
    ports.max_batch = static_cast<int>(declared);
    ports.fixed_batch = true;
    return batchable;
  }

  if (StatelessModel lowered = lower_state(batchable.model); !lowered.variables.empty()) {
    for (std::size_t i = 0; i < lowered.variables.size(); ++i) {
      ports.state.push_back({.input = model.parameters().size() + i, .output = ports.outputs + i});
    }
    batchable.model = std::move(lowered.step);
    ports.initial = std::move(lowered.initial);
  }
  const int wanted = batch_size > 0 ? batch_size : default_batch_size(sample);
  if (wanted > 1 && make_batch_dynamic(batchable.model, ports)) ports.max_batch = wanted;
  return batchable;
}

}  // namespace ocellus::serving
