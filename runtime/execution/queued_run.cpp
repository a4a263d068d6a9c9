#include "runtime/execution/queued_run.hpp"

#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

class QueuedRun {
 public:
  QueuedRun(const Plan& plan, const QueuedWorkspace& workspace, Tensors inputs, const RunOptions& options)
      : plan_(plan),
        queue_(*workspace.queue),
        arena_(workspace.arena),
        options_(options),
        inputs_(inputs.size()),
        outputs_(plan.results.size()),
        values_(plan.slots.size()) {
    // Use separate handles, so that a step on the host does not move the caller's tensors into host memory.
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      const Tensor& input = inputs[i];
      values_[i] = device_storage_of(input)
                       ? make_device_tensor(input.type(), input.shape(), device_storage_of(input))
                       : input;
    }
  }

  void execute(Tensors outputs) {
    options_.check_cancelled();
    for (const Step& step : plan_.steps) {
      with_context([&] { return message("{} '{}'", step.op_name, step.node); }, [&] { run_step(step); });
      options_.check_cancelled();
    }
    std::vector<Tensor> results;
    for (std::size_t i = 0; i < outputs.size(); ++i)
      results.push_back(result(i, is_device_tensor(outputs[i])));
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      if (is_device_tensor(outputs[i]) || !device_storage_of(results[i])) continue;
      outputs[i].set_shape(results[i].shape());
      queue_.read(queue_.locate(results[i]), outputs[i].bytes(), outputs[i].byte_size());
    }
    queue_.finish();
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      if (is_device_tensor(outputs[i]) || !device_storage_of(results[i])) outputs[i].copy_from(results[i]);
    }
  }

 private:
  Location storage_of(const Slot& slot) {
    if (slot.storage == Slot::Storage::constant) return queue_.locate(plan_.resident_constants[slot.index]);
    if (slot.storage == Slot::Storage::arena) return arena_;
    const bool is_input = slot.storage == Slot::Storage::input;
    Location& storage = (is_input ? inputs_ : outputs_)[slot.index];
    if (storage.buffer) return storage;
    if (is_input) return storage = queue_.locate(values_[slot.index]);
    const Slot& whole = plan_.slots[plan_.results[slot.index]];
    return storage = queue_.allocate(byte_size(whole.type, whole.shape));
  }

  Location locate(std::size_t index) {
    const Slot& slot = plan_.slots[index];
    Location location = storage_of(slot);
    location.offset += slot.offset;
    location.pitch = slot.pitch;
    return location;
  }

  Tensor on_device(std::size_t index) {
    return tensor_at(locate(index), plan_.slots[index].type, plan_.slots[index].shape);
  }

  /// Returns a slot's tensor: the copy in host memory if there is one, and otherwise a device tensor.
  Tensor tensor(std::size_t index) {
    const Slot& slot = plan_.slots[index];
    if (values_[index]) return values_[index];
    if (slot.storage != Slot::Storage::constant) return on_device(index);
    return {slot.type, slot.shape, plan_.constants[slot.index].bytes() + slot.offset};
  }

  /// Returns an output's value. If it is to stay on the device, it is copied out of any memory that the next
  /// run reuses.
  Tensor result(std::size_t output, bool stays) {
    const std::size_t index = plan_.results[output];
    const Slot& slot = plan_.slots[index];
    if (slot.storage == Slot::Storage::dynamic) return values_[index];
    if (!stays || (slot.storage == Slot::Storage::output && slot.index == output)) return on_device(index);
    const std::size_t bytes = byte_size(slot.type, slot.shape);
    const Location copy = queue_.allocate(bytes);
    queue_.copy(locate(index), copy, bytes);
    return tensor_at(copy, slot.type, slot.shape);
  }

  void run_step(const Step& step) {
    const auto start = std::chrono::steady_clock::now();
    step.kernel ? enqueue(step) : run_on_host(step);
    if (options_.profile == nullptr) return;
    queue_.finish();
    step.record(start, *options_.profile);
  }

  void enqueue(const Step& step) {
    locations_.clear();
    for (const auto* slots : {&step.inputs, &step.outputs}) {
      for (const std::size_t slot : *slots) locations_.push_back(locate(slot));
    }
    dynamic_cast<const QueuedKernel&>(*step.kernel)
        .enqueue(queue_, std::span(locations_).first(step.inputs.size()),
                 std::span(locations_).last(step.outputs.size()));
  }

  /// Runs a step that has no kernel. For an If or a Loop, only the control flow runs on the host: the bodies'
  /// inputs, loop-carried values and outputs stay on the device.
  void run_on_host(const Step& step) {
    // An input this small may be a condition or a trip count, which the host reads.
    constexpr std::size_t few_bytes = 8;
    std::vector<Tensor> inputs;
    for (const std::size_t index : step.inputs) {
      const Slot& slot = plan_.slots[index];
      const bool for_body = !step.bodies.empty() && slot.storage != Slot::Storage::dynamic &&
                            byte_size(slot.type, slot.shape) > few_bytes;
      inputs.push_back(for_body ? on_device(index) : tensor(index));
    }
    queue_.finish();

    std::vector<Tensor> results;
    if (step.op && !step.dynamic) {
      for (const std::size_t index : step.outputs)
        results.push_back(make_device_tensor(plan_.slots[index].type, plan_.slots[index].shape));
      step.op->evaluate(inputs, results, step.body_runner(options_));
    } else {
      results = step.run_dynamic(plan_, inputs, options_);
    }
    for (std::size_t i = 0; i < results.size(); ++i) {
      const std::size_t index = step.outputs[i];
      const bool dynamic = plan_.slots[index].storage == Slot::Storage::dynamic;
      if (dynamic || !device_storage_of(results[i])) values_[index] = results[i];
      if (!dynamic) queue_.copy(queue_.locate(results[i]), locate(index), results[i].byte_size());
    }
  }

  const Plan& plan_;
  Queue& queue_;
  const Location& arena_;
  const RunOptions& options_;
  std::vector<Location> inputs_;
  std::vector<Location> outputs_;
  /// Indexed by slot: the inputs, and the outputs of the steps that ran on the host.
  std::vector<Tensor> values_;
  std::vector<Location> locations_;
};

}  // namespace

void QueuedKernel::run(const KernelArgs& /*args*/) const {
  fail("'{}' needs a device's queue", traits_.name);
}

void run_queued(const Plan& plan, QueuedWorkspace& workspace, Tensors inputs, Tensors outputs,
                const RunOptions& options) {
  if (!workspace.arena.buffer || workspace.arena_bytes < plan.arena_bytes) {
    workspace.arena = workspace.queue->allocate(plan.arena_bytes);
    workspace.arena_bytes = plan.arena_bytes;
  }
  QueuedRun run(plan, workspace, inputs, options);
  try {
    run.execute(outputs);
  } catch (...) {
    // The queue's destructor waits for pending work, so it must run while this run's memory still exists.
    workspace.queue.reset();
    throw;
  }
}

}  // namespace ocellus
