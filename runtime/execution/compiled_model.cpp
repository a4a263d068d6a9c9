#include "ocellus/runtime/compiled_model.hpp"

#include <algorithm>

#include "runtime/core/check.hpp"
#include "runtime/core/forks.hpp"
#include "runtime/core/parallel.hpp"
#include "runtime/execution/executable.hpp"
#include "runtime/execution/state.hpp"
#include "runtime/graph/port_lookup.hpp"

namespace ocellus {
namespace {

/// Copies a Result and feeds it from a placeholder parameter, so that the port does not keep the graph and
/// its weights alive.
Port detached(const Node& result) {
  const Port& source = result.input(0);
  const Port placeholder = make_node(op::Parameter{source.type(), source.shape()}, {}, source.node()->name());
  placeholder.descriptor().names = source.descriptor().names;
  return result.clone({placeholder});
}

}  // namespace

CompiledModel::CompiledModel(const Model& model, std::shared_ptr<const Device> device,
                             const CompileOptions& options) {
  const ForkGuard guard;
  check(options.threads >= 0, "the number of threads is {}, but cannot be negative", options.threads);
  device = configured(std::move(device), options.precision, options.device_options);
  // Cloning reruns shape inference, in case the model has been edited.
  const Model current = model.clone();
  StatelessModel stateless = lower_state(current);

  auto executable = make_fork_safe<Executable>();
  for (const NodePtr& input : current.parameters()) executable->inputs.emplace_back(input->clone({}));
  for (const NodePtr& result : current.results()) executable->outputs.push_back(detached(*result));
  executable->variables = stateless.variables;
  for (std::size_t i = 0; i < stateless.variables.size(); ++i) {
    const Port variable = stateless.step.input(executable->inputs.size() + i);
    executable->variable_ports.emplace_back(
        parameter(variable.type(), variable.shape(), stateless.variables[i]));
  }
  const int by_hint = options.hint == PerformanceHint::latency ? thread_budget() : 1;
  executable->threads = options.threads > 0 ? std::min(options.threads, thread_budget()) : by_hint;
  executable->capacity = device->capacity(executable->threads);
  if (executable->capacity.offloads) note_threads();
  executable->step = compile_engine(std::move(stateless.step), device, executable->threads);
  // Compute the initial state on the host (a plain Device), to avoid a round trip to a GPU.
  if (executable->capacity.offloads) device = std::make_shared<Device>();
  executable->initial = compile_engine(std::move(stateless.initial), std::move(device), executable->threads);
  executable->profile = options.profile;
  executable_ = std::move(executable);
}

const Ports& CompiledModel::inputs() const { return executable_->inputs; }
const Ports& CompiledModel::outputs() const { return executable_->outputs; }
Port CompiledModel::input() const { return only_port(inputs(), "input"); }
Port CompiledModel::input(std::size_t index) const { return port_at(inputs(), index, "input"); }
Port CompiledModel::input(std::string_view name) const { return port_named(inputs(), name, "input"); }
Port CompiledModel::output() const { return only_port(outputs(), "output"); }
Port CompiledModel::output(std::size_t index) const { return port_at(outputs(), index, "output"); }
Port CompiledModel::output(std::string_view name) const { return port_named(outputs(), name, "output"); }

int CompiledModel::optimal_requests() const { return executable_->capacity.in_flight; }

InferRequest CompiledModel::create_infer_request() const { return InferRequest(executable_); }

}  // namespace ocellus
