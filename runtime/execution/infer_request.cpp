#include "ocellus/runtime/infer_request.hpp"

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "runtime/core/check.hpp"
#include "runtime/core/device_tensor.hpp"
#include "runtime/core/forks.hpp"
#include "runtime/execution/executable.hpp"
#include "runtime/graph/evaluate.hpp"
#include "runtime/graph/port_lookup.hpp"
#include "runtime/ops/movement.hpp"

namespace ocellus {
namespace {

/// Allocates a tensor for a port. Dynamic dimensions start at 0.
Tensor tensor_for(const Port& port) {
  const PartialShape shape = port.shape();
  if (!shape.has_rank()) return {port.type(), {0}};
  Shape sizes;
  for (const Dimension size : shape.dimensions()) sizes.push_back(size.is_static() ? size.size() : 0);
  return {port.type(), sizes};
}

std::size_t batch_axis(const Port& port, std::size_t rank) {
  const std::optional<std::size_t> axis = port.layout().axis('N', rank);
  if (!axis) fail("input '{}' needs a layout with N to take a batch as separate tensors", port.any_name());
  return *axis;
}

bool overlap(const Tensor& a, const Tensor& b) {
  if (device_storage_of(a) || device_storage_of(b)) return false;
  return std::less{}(a.bytes(), b.bytes() + b.byte_size()) &&
         std::less{}(b.bytes(), a.bytes() + a.byte_size());
}

/// Results are written in place, so an input that shares memory with an output has to be copied first.
/// Returns the inputs with those replaced by copies, or an empty vector if none overlaps.
std::vector<Tensor> copy_overlapping_inputs(Tensors inputs, Tensors outputs) {
  std::vector<Tensor> copies;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (std::ranges::none_of(outputs, [&](const Tensor& output) { return overlap(inputs[i], output); }))
      continue;
    if (copies.empty()) copies.assign(inputs.begin(), inputs.end());
    copies[i] = inputs[i].clone();
  }
  return copies;
}

std::string_view memory_type_of(const Tensor& tensor) {
  return device_storage_of(tensor) ? device_storage_of(tensor)->memory_type() : std::string_view();
}

/// Throws if the tensor is in the application's own device memory, unless the input declares that memory
/// type.
void expect_memory_type(const Port& input, const Tensor& tensor) {
  const std::string_view given = memory_type_of(tensor);
  if (given.empty()) return;
  const RuntimeInfo& metadata = input.descriptor().runtime_info;
  const auto declared = metadata.find("memory_type");
  check(declared != metadata.end() && declared->second == given,
        "input '{}' was given memory of type {}; declare that with set_memory_type() in PrePostProcessor",
        input.any_name(), given);
}

}  // namespace

class InferRequest::Impl : public std::enable_shared_from_this<Impl> {
 public:
  explicit Impl(std::shared_ptr<const Executable> executable) : model(std::move(executable)) {
    expect_threads();
    for (const Port& port : model->inputs) own_inputs.push_back(tensor_for(port));
    inputs = own_inputs;
    samples.resize(inputs.size());
    for (const Port& port : model->outputs) outputs.push_back(tensor_for(port));
    for (const Port& port : model->variable_ports) outputs.push_back(state_from(tensor_for(port)));
    inputs.resize(inputs.size() + model->variables.size());
  }

  /// A port's position among the model's inputs or among its outputs.
  struct Place {
    bool is_input = false;
    std::size_t index = 0;
  };

  Place find(const PortRef& reference) const {
    Ports all = model->inputs;
    all.insert(all.end(), model->outputs.begin(), model->outputs.end());
    const auto* name = std::get_if<std::string>(&reference);
    const Port port = name != nullptr ? port_named(all, *name, "input or output") : std::get<Port>(reference);
    const auto index = static_cast<std::size_t>(std::ranges::find(all, port) - all.begin());
    if (index == all.size()) fail("port '{}' is not one of this compiled model's", port.any_name());
    const bool is_input = index < model->inputs.size();
    return {is_input, is_input ? index : index - model->inputs.size()};
  }

  std::size_t find_input(const PortRef& reference) const {
    const Place place = find(reference);
    if (!place.is_input) fail("'{}' is an output, not an input", model->outputs[place.index].any_name());
    return place.index;
  }

  std::size_t find_variable(std::string_view id) const {
    const Port port = port_named(model->variable_ports, id, "variable");
    return static_cast<std::size_t>(std::ranges::find(model->variable_ports, port) -
                                    model->variable_ports.begin());
  }

  /// Copies a variable's value. If the device offloads, the copy is a device tensor, which can stay on the
  /// device between inferences.
  Tensor state_from(const Tensor& value) const {
    if (!model->capacity.offloads) return value.clone();
    Tensor copy = make_device_tensor(value.type());
    copy.copy_from(value);
    return copy;
  }

  /// A variable's current value. It is null until it is set or initialised.
  Tensor& variable(std::size_t index) { return inputs[model->inputs.size() + index]; }

  /// Takes the lock for one of the application's calls.
  std::unique_lock<std::mutex> enter() {
    expect_threads();
    return std::unique_lock(mutex);
  }

  void expect_idle() {
    const std::unique_lock lock = enter();
    check(!running, "the request is busy with an inference");
  }

  void begin() {
    const std::unique_lock lock = enter();
    check(!running, "the request is busy with an inference");
    running = true;
    cancelled = false;
    error = nullptr;
  }

  void prepare_inputs() {
    for (std::size_t i = 0; i < samples.size(); ++i) {
      if (!samples[i].empty()) {
        const auto axis =
            static_cast<std::int64_t>(batch_axis(model->inputs[i], samples[i].front().shape().size()));
        inputs[i] = Op(op::Concat{axis}).run(samples[i]).front();
      }
      expect_fit(model->inputs[i], inputs[i]);
    }
  }

  std::vector<Tensor> initial_state() const {
    std::vector<Tensor> first;
    for (const Port& port : model->variable_ports) first.push_back(state_from(tensor_for(port)));
    model->initial->run(Tensors(inputs).first(model->inputs.size()), first, {.threads = model->threads});
    return first;
  }

  /// Runs one inference and returns its error, or null. The variables are updated only on success.
  std::exception_ptr run() noexcept {
    try {
      prepare_inputs();
      const std::size_t variables = model->variables.size();
      // A null tensor is a variable that needs its initial value.
      if (std::ranges::count(inputs, Tensor()) > 0) {
        const std::vector<Tensor> first = initial_state();
        for (std::size_t i = 0; i < variables; ++i) variable(i) = variable(i) ? variable(i) : first[i];
      }
      profile.clear();
      const std::vector<Tensor> copies = copy_overlapping_inputs(inputs, outputs);
      model->step->run(copies.empty() ? inputs : copies, outputs,
                       {model->threads, &cancelled, model->profile ? &profile : nullptr});
      for (std::size_t i = 0; i < variables; ++i) std::swap(variable(i), outputs[model->outputs.size() + i]);
      return nullptr;
    } catch (...) {
      return std::current_exception();
    }
  }

  void run_and_call_back() {
    const std::exception_ptr outcome = run();
    std::unique_lock lock(mutex);
    error = outcome;
    running = false;
    if (const Callback call = callback) {
      const auto entry = calling_back.insert(std::this_thread::get_id());
      lock.unlock();
      std::exception_ptr thrown;
      try {
        call(outcome);
      } catch (...) {
        thrown = std::current_exception();
      }
      lock.lock();
      if (thrown) error = thrown;
      calling_back.erase(entry);
    }
    changed.notify_all();
  }

  /// True when no inference or callback is running. The calling thread's own callback is ignored, so that a
  /// callback can wait for its request without a deadlock.
  bool is_finished() const {
    return !running && calling_back.size() == calling_back.count(std::this_thread::get_id());
  }

  const std::shared_ptr<const Executable> model;
  /// In these two, the variables come after the model's own inputs and outputs.
  std::vector<Tensor> inputs;
  std::vector<Tensor> outputs;
  /// The input tensors that the request allocated itself. set_input() copies into them.
  std::vector<Tensor> own_inputs;
  /// For each input, the tensors from set_tensors(), which are concatenated into a batch.
  std::vector<std::vector<Tensor>> samples;
  std::vector<ProfileEntry> profile;
  std::atomic<bool> cancelled = false;

  std::mutex mutex;
  std::condition_variable changed;
  bool running = false;
  /// The threads that are running the callback now.
  std::multiset<std::thread::id> calling_back;
  std::exception_ptr error;
  Callback callback;
};

InferRequest::InferRequest(std::shared_ptr<const Executable> executable)
    : impl_(make_fork_safe<Impl>(std::move(executable))) {}

InferRequest& InferRequest::operator=(InferRequest&& other) noexcept {
  InferRequest taken = std::move(other);
  std::swap(impl_, taken.impl_);
  return *this;
}

InferRequest::~InferRequest() {
  if (!impl_ || are_threads_lost()) return;
  std::unique_lock lock(impl_->mutex);
  impl_->callback = nullptr;
  impl_->cancelled = true;
  impl_->changed.wait(lock, [&] { return impl_->is_finished(); });
}

const Ports& InferRequest::inputs() const { return impl_->model->inputs; }
const Ports& InferRequest::outputs() const { return impl_->model->outputs; }

Tensor InferRequest::input_tensor(std::size_t index) const {
  const Port port = port_at(inputs(), index, "input");
  impl_->expect_idle();
  if (!impl_->samples[index].empty()) {
    fail("input '{}' was given to set_tensors(), which cannot be mixed with tensor() or input_tensor()",
         port.any_name());
  }
  return impl_->inputs[index];
}

Tensor InferRequest::output_tensor(std::size_t index) const {
  port_at(outputs(), index, "output");
  return impl_->outputs[index];
}

Tensor InferRequest::tensor(const PortRef& port) const {
  const auto [is_input, index] = impl_->find(port);
  return is_input ? input_tensor(index) : output_tensor(index);
}

void InferRequest::set_input_tensor(std::size_t index, Tensor tensor) {
  expect_fit(port_at(inputs(), index, "input"), tensor);
  expect_memory_type(inputs()[index], tensor);
  impl_->expect_idle();
  impl_->inputs[index] = std::move(tensor);
  impl_->samples[index].clear();
}

void InferRequest::set_output_tensor(std::size_t index, Tensor tensor) {
  const Port port = port_at(outputs(), index, "output");
  // The inference sets a dynamic output's shape, so only its type is checked here.
  if (port.shape().is_static() || !tensor || tensor.type() != port.type()) expect_fit(port, tensor);
  check(memory_type_of(tensor).empty(), "output '{}' cannot be written to memory of type {}", port.any_name(),
        memory_type_of(tensor));
  impl_->expect_idle();
  impl_->outputs[index] = std::move(tensor);
}

void InferRequest::set_tensor(const PortRef& port, Tensor tensor) {
  const auto [is_input, index] = impl_->find(port);
  is_input ? set_input_tensor(index, std::move(tensor)) : set_output_tensor(index, std::move(tensor));
}

void InferRequest::set_tensors(const PortRef& input, std::vector<Tensor> samples) {
  const std::size_t index = impl_->find_input(input);
  const Port& port = inputs()[index];
  check(!samples.empty(), "input '{}' was given no tensors", port.any_name());
  Shape shape = samples.front().shape();
  const std::size_t axis = batch_axis(port, shape.size());
  shape[axis] = 1;
  for (const Tensor& sample : samples) {
    check(sample.type() == port.type() && sample.shape() == shape,
          "each sample of input '{}' should be {}{}, but one is {}", port.any_name(), port.type(), shape,
          sample);
  }
  shape[axis] = std::ssize(samples);
  check(port.shape().compatible(shape), "{} samples make {}, which is incompatible with '{}', declared as {}",
        samples.size(), shape, port.any_name(), port.shape());
  impl_->expect_idle();
  impl_->samples[index] = std::move(samples);
}

void InferRequest::set_input(const PortRef& input, const HostArray& array, Sharing sharing) {
  const std::size_t index = impl_->find_input(input);
  const Port& port = inputs()[index];
  Tensor tensor = to_tensor(array, port.type());
  if (array.shape.empty() && !port.shape().compatible({})) tensor = tensor.reshaped({1});
  if (sharing == Sharing::share) return set_input_tensor(index, tensor);
  expect_fit(port, tensor);
  impl_->expect_idle();
  impl_->own_inputs[index].copy_from(tensor);
  set_input_tensor(index, impl_->own_inputs[index]);
}

void InferRequest::infer() {
  const ForkGuard guard;
  impl_->begin();
  const std::exception_ptr error = impl_->run();
  const std::scoped_lock lock(impl_->mutex);
  impl_->running = false;
  impl_->changed.notify_all();
  if (error) std::rethrow_exception(error);
}

std::vector<Tensor> InferRequest::infer(const std::vector<Tensor>& inputs) {
  for (std::size_t i = 0; i < inputs.size(); ++i) set_input_tensor(i, inputs[i]);
  infer();
  return {impl_->outputs.begin(), impl_->outputs.begin() + std::ssize(outputs())};
}

std::map<Port, Tensor> InferRequest::infer(const std::map<Port, Tensor>& inputs) {
  for (const auto& [port, tensor] : inputs) set_input_tensor(impl_->find_input(port), tensor);
  infer();
  std::map<Port, Tensor> results;
  for (std::size_t i = 0; i < outputs().size(); ++i) results[outputs()[i]] = impl_->outputs[i];
  return results;
}

void InferRequest::set_callback(Callback callback) {
  const std::unique_lock lock = impl_->enter();
  impl_->callback = std::move(callback);
}

void InferRequest::start_async() {
  impl_->begin();
  start_task(impl_->model->capacity, [impl = impl_] { impl->run_and_call_back(); });
}

void InferRequest::wait() {
  std::unique_lock lock = impl_->enter();
  impl_->changed.wait(lock, [&] { return impl_->is_finished(); });
  if (impl_->error) std::rethrow_exception(impl_->error);
}

bool InferRequest::wait_for(std::chrono::milliseconds timeout) {
  std::unique_lock lock = impl_->enter();
  if (!impl_->changed.wait_for(lock, timeout, [&] { return impl_->is_finished(); })) return false;
  if (impl_->error) std::rethrow_exception(impl_->error);
  return true;
}

void InferRequest::cancel() { impl_->cancelled = true; }

const std::vector<std::string>& InferRequest::variables() const { return impl_->model->variables; }

Tensor InferRequest::state(std::string_view variable) {
  const std::size_t index = impl_->find_variable(variable);
  impl_->expect_idle();
  if (const Tensor& value = impl_->variable(index)) return value.clone();
  impl_->prepare_inputs();
  return impl_->initial_state()[index].clone();
}

void InferRequest::set_state(std::string_view variable, const Tensor& value) {
  const std::size_t index = impl_->find_variable(variable);
  expect_fit(impl_->model->variable_ports[index], value);
  impl_->expect_idle();
  impl_->variable(index) = impl_->state_from(value);
}

void InferRequest::reset_state(std::string_view variable) {
  const std::size_t index = impl_->find_variable(variable);
  impl_->expect_idle();
  impl_->variable(index) = {};
}

void InferRequest::reset_state() {
  for (const std::string& variable : variables()) reset_state(variable);
}

const std::vector<ProfileEntry>& InferRequest::profile() const { return impl_->profile; }

}  // namespace ocellus
