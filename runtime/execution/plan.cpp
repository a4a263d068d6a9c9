#include "runtime/execution/plan.hpp"

#include <algorithm>

#include "runtime/core/check.hpp"
#include "runtime/execution/program.hpp"
#include "runtime/execution/queue.hpp"
#include "runtime/graph/evaluate.hpp"
#include "runtime/graph/rewrite.hpp"
#include "runtime/ops/reshape.hpp"
#include "runtime/passes/constant_folding.hpp"

namespace ocellus {
namespace {

bool is_static(const Port& port) { return port.info().shape.is_static(); }

/// Whether the node has a large float constant, and so is worth compiling for each input shape that it gets.
bool has_weights(const Node& node) {
  constexpr std::size_t many = 256;
  return std::ranges::any_of(node.inputs(), [](const Port& input) {
    return is_constant(input) && is_float(input.type()) && input.info().value.size() >= many;
  });
}

/// Wraps the node in a model of its own, whose parameters are the node's non-constant inputs.
Model isolate(const Node& node) {
  Nodes parameters;
  Ports inputs;
  for (const Port& input : node.inputs()) {
    if (!is_constant(input)) parameters.push_back(parameter(input.type(), input.shape()));
    inputs.push_back(is_constant(input) ? input : Port(parameters.back()));
  }
  return {make_node(node.op(), inputs, node.name())->outputs(), parameters};
}

std::vector<TensorInfo> infer_from(const Op& op, Tensors arguments) {
  std::vector<TensorInfo> infos(arguments.size());
  std::ranges::transform(arguments, infos.begin(), TensorInfo::of);
  return op.infer(infos);
}

/// Whether the step's output can share its input's memory, which the arena would reuse if it held the input.
bool is_view(const Step& step, const Plan& plan, Tensors arguments) {
  const Op& op = *step.op;
  return (op.as<op::Reshape>() != nullptr || op.as<op::Squeeze>() != nullptr ||
          op.as<op::Unsqueeze>() != nullptr) &&
         plan.slots[step.inputs[0]].storage == Slot::Storage::dynamic &&
         std::ssize(arguments[0]) > TensorInfo::max_inferred_elements;
}

std::vector<Tensor> run_op(const Step& step, const Plan& plan, Tensors arguments, const RunOptions& options) {
  if (is_view(step, plan, arguments))
    return {arguments[0].reshaped(infer_from(*step.op, arguments)[0].shape.to_shape())};
  if (!step.dynamic_kernel) return step.op->run(arguments, step.body_runner(options));
  // A dynamic kernel has one output, which inference has already computed if it is small.
  const TensorInfo output = infer_from(*step.op, arguments)[0];
  if (output.value) return {output.value};
  std::vector results{Tensor(output.type, output.shape.is_static() ? output.shape.to_shape() : Shape{0})};
  if (!has_no_elements(output)) step.evaluate(arguments, results, options);
  return results;
}

class Planner {
 public:
  Planner(const std::shared_ptr<const Device>& device, WeightCache& weights)
      : device_(device), weights_(weights) {}

  Plan plan(const Model& model) && {
    for (const Port& input : model.inputs()) add_slot(input, Slot::Storage::input, plan_.slots.size());
    for (const NodePtr& node : model.ordered_nodes()) {
      if (node->is<op::Constant>()) {
        add_slot(node, Slot::Storage::constant, plan_.constants.size());
        plan_.constants.push_back(node->output_info().value);
      } else if (!node->is<op::Parameter>() && !node->is<op::Result>()) {
        with_context([&] { return describe(*node); }, [&] { add_step(*node); });
      }
    }
    for (const NodePtr& result : model.results()) plan_.results.push_back(slots_.at(result->input(0)));
    release_unread_constants();
    find_last_uses();
    if (const std::shared_ptr<Queue> queue = device_->make_queue()) upload_constants(*queue);
    plan_memory(plan_);
    return std::move(plan_);
  }

 private:
  std::size_t add_slot(const Port& port, Slot::Storage storage, std::size_t index = 0) {
    Slot slot{.type = port.type(), .storage = storage, .index = index};
    if (storage != Slot::Storage::dynamic) slot.shape = port.info().shape.to_shape();
    slot.pitch = slot.shape.empty() ? 1 : slot.shape.back();
    plan_.slots.push_back(std::move(slot));
    return slots_[port] = plan_.slots.size() - 1;
  }

  void add_step(Node& node) {
    if (!device_->supports(node)) unsupported("the device does not support this op");
    Step step{.node = node.name(), .op_name = std::string(node.type_name())};
    const Ports outputs = node.outputs();
    const bool static_inputs = std::ranges::all_of(node.inputs(), is_static);
    step.dynamic = !static_inputs || !std::ranges::all_of(outputs, is_static);
    if (!step.dynamic) step.kernel = device_->make_kernel(node, weights_);
    const auto* factory = dynamic_cast<const DynamicKernelFactory*>(device_.get());
    if (!step.kernel && factory != nullptr && outputs.size() == 1)
      step.dynamic_kernel = factory->make_dynamic_kernel(node);
    if (step.kernel) {
      plan_.scratch_bytes = std::max(plan_.scratch_bytes, step.kernel->traits().scratch_bytes);
    } else if (!step.dynamic_kernel && !static_inputs && has_weights(node)) {
      step.deferred = std::make_shared<Program>(std::make_shared<Model>(isolate(node)), device_);
    } else {
      step.op = node.op();
      for (const Body& body : node.op().bodies())
        step.bodies.push_back(std::make_shared<Program>(body, device_));
    }
    for (const Port& input : node.inputs()) {
      if (!step.deferred || !is_constant(input)) step.inputs.push_back(slots_.at(input));
    }
    for (const Port& output : outputs) {
      step.outputs.push_back(
          add_slot(output, is_static(output) ? Slot::Storage::arena : Slot::Storage::dynamic));
    }
    plan_.steps.push_back(std::move(step));
  }

  /// Frees the weights that no step reads at run time, because the kernels have their own packed copies.
  void release_unread_constants() {
    std::vector<bool> read(plan_.slots.size());
    for (const std::size_t result : plan_.results) read[result] = true;
    for (const Step& step : plan_.steps) {
      for (std::size_t i = 0; i < step.inputs.size(); ++i) {
        if (!step.kernel || std::ranges::count(step.kernel->traits().absorbed_inputs, i) == 0)
          read[step.inputs[i]] = true;
      }
    }
    for (std::size_t i = 0; i < read.size(); ++i) {
      const Slot& slot = plan_.slots[i];
      if (slot.storage == Slot::Storage::constant && !read[i])
        plan_.constants[slot.index] = Tensor(slot.type, {0});
    }
  }

  void find_last_uses() {
    std::vector<bool> needed(plan_.slots.size());
    for (const std::size_t result : plan_.results) needed[result] = true;
    for (auto step = plan_.steps.rbegin(); step != plan_.steps.rend(); ++step) {
      for (const std::size_t slot : step->inputs) {
        if (!needed[slot] && plan_.slots[slot].storage == Slot::Storage::dynamic)
          step->last_uses.push_back(slot);
        needed[slot] = true;
      }
    }
  }

  void upload_constants(Queue& queue) {
    for (const Tensor& value : plan_.constants) {
      plan_.resident_constants.push_back(weights_.get(
          value, "resident", [&] { return tensor_at(queue.locate(value), value.type(), value.shape()); }));
    }
    queue.finish();
  }

  const std::shared_ptr<const Device>& device_;
  WeightCache& weights_;
  Plan plan_;
  std::map<Port, std::size_t> slots_;
};

}  // namespace

RunBody Step::body_runner(const RunOptions& options) const {
  return [this, &options](std::size_t body, Tensors arguments) {
    return bodies.at(body)->run(arguments, options);
  };
}

void Step::evaluate(Tensors arguments, Tensors results, const RunOptions& options) const {
  if (!dynamic_kernel || !dynamic_kernel->run(arguments, results, options.threads))
    op->evaluate(arguments, results, body_runner(options));
}

std::vector<Tensor> Step::run_dynamic(const Plan& plan, Tensors arguments, const RunOptions& options) const {
  std::vector<Tensor> results =
      op ? run_op(*this, plan, arguments, options) : deferred->run(arguments, options);
  for (std::size_t i = 0; i < results.size(); ++i) {
    const Slot& slot = plan.slots[outputs[i]];
    check(slot.storage == Slot::Storage::dynamic || results[i].shape() == slot.shape,
          "output {} should be {}, but is {}", i, slot.shape, results[i]);
  }
  return results;
}

void Step::record(std::chrono::steady_clock::time_point start, std::vector<ProfileEntry>& profile) const {
  if (deferred || !bodies.empty()) return;
  const std::chrono::duration<double, std::milli> elapsed = std::chrono::steady_clock::now() - start;
  const std::string_view otherwise = dynamic_kernel ? dynamic_kernel->name() : "reference";
  profile.push_back({node, op_name, kernel ? kernel->traits().name : std::string(otherwise), elapsed.count(),
                     kernel ? kernel->traits().flops : 0});
}

Plan make_plan(const Model& model, const std::shared_ptr<const Device>& device, WeightCache& weights) {
  fold_constants(model);
  device->lower(model);
  return Planner(device, weights).plan(model);
}

}  // namespace ocellus
