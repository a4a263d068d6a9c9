#include "runtime/execution/program.hpp"

#include <algorithm>

#include "runtime/core/check.hpp"
#include "runtime/execution/deferred_images.hpp"
#include "runtime/execution/queued_run.hpp"
#include "runtime/graph/rewrite.hpp"

namespace ocellus {
namespace {

constexpr std::size_t max_cached_plans = 32;

Model specialize(const Model& model, Infos inputs) {
  Nodes parameters;
  for (const TensorInfo& input : inputs) parameters.push_back(parameter(input.type, input.shape));
  return {inline_model(model, Ports(parameters.begin(), parameters.end())), parameters};
}

void reserve(Tensor& memory, std::size_t bytes) {
  // Round a large block up to whole huge pages.
  constexpr std::size_t huge_page = std::size_t{1} << 21U;
  if (bytes > huge_page / 8) bytes = (bytes + huge_page - 1) / huge_page * huge_page;
  const auto words = static_cast<std::int64_t>(bytes / sizeof(double) + 1);
  if (!memory || memory.shape()[0] < words) memory = Tensor(ElementType::f64, {words});
}

}  // namespace

/// The working memory of one run. Workspaces are pooled, so their number is the peak number of concurrent
/// runs.
struct Program::Workspace {
  Tensor arena;
  Tensor scratch;
  std::vector<View> views;
  /// Indexed by slot: the tensors whose shapes depend on the data.
  std::vector<Tensor> dynamic;
  QueuedWorkspace queued;
};

class Program::Run {
 public:
  Run(const Plan& plan, Workspace& workspace, Tensors inputs, Tensors outputs, const RunOptions& options)
      : plan_(plan), workspace_(workspace), inputs_(inputs), outputs_(outputs), options_(options) {}

  void execute() {
    reserve(workspace_.arena, plan_.arena_bytes);
    reserve(workspace_.scratch, plan_.scratch_bytes * static_cast<std::size_t>(options_.threads));
    workspace_.dynamic.resize(plan_.slots.size());
    for (std::size_t i = 0; i < outputs_.size(); ++i) {
      const Slot& result = plan_.slots[plan_.results[i]];
      if (result.storage != Slot::Storage::dynamic) outputs_[i].set_shape(result.shape);
    }
    options_.check_cancelled();
    for (const Step& step : plan_.steps) {
      with_context([&] { return message("{} '{}'", step.op_name, step.node); },
                   [&] { options_.profile != nullptr ? run_timed(step) : run_step(step); });
      options_.check_cancelled();
    }
    for (std::size_t i = 0; i < outputs_.size(); ++i) {
      const Slot& result = plan_.slots[plan_.results[i]];
      const bool in_place = result.storage == Slot::Storage::output && result.index == i;
      if (!in_place) outputs_[i].copy_from(tensor(plan_.results[i]));
    }
    workspace_.dynamic.clear();
  }

 private:
  std::byte* address(const Slot& slot) const {
    switch (slot.storage) {
      case Slot::Storage::input: return inputs_[slot.index].bytes() + slot.offset;
      case Slot::Storage::output: return outputs_[slot.index].bytes() + slot.offset;
      case Slot::Storage::constant: return plan_.constants[slot.index].bytes() + slot.offset;
      default: return workspace_.arena.bytes() + slot.offset;
    }
  }

  Tensor tensor(std::size_t index) const {
    const Slot& slot = plan_.slots[index];
    return slot.storage == Slot::Storage::dynamic ? workspace_.dynamic[index]
                                                  : Tensor(slot.type, slot.shape, address(slot));
  }

  std::vector<Tensor> tensors(const std::vector<std::size_t>& slots) const {
    std::vector<Tensor> found;
    found.reserve(slots.size());
    for (const std::size_t slot : slots) found.push_back(tensor(slot));
    return found;
  }

  /// The views of the first `skipped` inputs are empty.
  KernelArgs arguments(const Step& step, std::size_t skipped = 0) {
    std::vector<View>& views = workspace_.views;
    views.assign(skipped, {});
    for (const auto slots : {std::span(step.inputs).subspan(skipped), std::span(step.outputs)}) {
      for (const std::size_t slot : slots)
        views.push_back({address(plan_.slots[slot]), plan_.slots[slot].pitch});
    }
    return {std::span(views).first(step.inputs.size()), std::span(views).last(step.outputs.size()),
            workspace_.scratch.bytes(), options_.threads};
  }

  /// Returns false unless the step reads a whole input that is still images, and its kernel takes those.
  bool run_on_images(const Step& step) {
    if (step.inputs.empty()) return false;
    const Slot& slot = plan_.slots[step.inputs[0]];
    if (slot.storage != Slot::Storage::input || slot.shape != inputs_[slot.index].shape()) return false;
    const auto images =
        std::dynamic_pointer_cast<const DeferredImages>(device_storage_of(inputs_[slot.index]));
    const auto* reader = images ? dynamic_cast<const ImageReader*>(step.kernel.get()) : nullptr;
    return reader != nullptr && reader->run_on_images(arguments(step, 1), images->regions);
  }

  void run_kernel(const Step& step) {
    if (!run_on_images(step)) step.kernel->run(arguments(step));
  }

  void run_step(const Step& step) {
    if (step.kernel) return run_kernel(step);
    const std::vector<Tensor> inputs = tensors(step.inputs);
    if (step.op && !step.dynamic) return step.evaluate(inputs, tensors(step.outputs), options_);

    const std::vector<Tensor> results = step.run_dynamic(plan_, inputs, options_);
    for (std::size_t i = 0; i < results.size(); ++i) {
      if (plan_.slots[step.outputs[i]].storage == Slot::Storage::dynamic) {
        workspace_.dynamic[step.outputs[i]] = results[i];
      } else {
        tensor(step.outputs[i]).copy_from(results[i]);
      }
    }
    for (const std::size_t slot : step.last_uses) workspace_.dynamic[slot] = {};
  }

  void run_timed(const Step& step) {
    const auto start = std::chrono::steady_clock::now();
    run_step(step);
    step.record(start, *options_.profile);
  }

  const Plan& plan_;
  Workspace& workspace_;
  Tensors inputs_;
  Tensors outputs_;
  const RunOptions& options_;
};

Program::Program(Body model, std::shared_ptr<const Device> device)
    : model_(std::move(model)), device_(std::move(device)), offloads_(device_->capacity(1).offloads) {}

Program::~Program() = default;

void Program::freeze() {
  std::vector<TensorInfo> inputs;
  for (const Port& input : model_->inputs()) inputs.push_back(input.info());
  const Model specialized = specialize(*model_, inputs);
  model_.reset();
  plans_ = {std::make_shared<Plan>(make_plan(specialized, device_, weights_))};
  weights_ = {};
}

std::shared_ptr<const Plan> Program::cached_plan(Tensors inputs) const {
  const std::scoped_lock lock(mutex_);
  const auto found = std::find_if(plans_.rbegin(), plans_.rend(), [&](const auto& plan) {
    return std::equal(inputs.begin(), inputs.end(), plan->slots.begin(),
                      [](const Tensor& input, const Slot& slot) {
                        return input.type() == slot.type && input.shape() == slot.shape;
                      });
  });
  if (found == plans_.rend()) return nullptr;
  std::rotate(plans_.rbegin(), found, found + 1);
  return plans_.back();
}

std::shared_ptr<const Plan> Program::plan_for(Tensors inputs) const {
  if (auto plan = cached_plan(inputs)) return plan;
  const std::scoped_lock planning(planning_);
  if (auto plan = cached_plan(inputs)) return plan;
  check(model_ != nullptr, "the model was compiled for other input shapes");

  std::vector<TensorInfo> infos;
  for (const Tensor& input : inputs) infos.push_back({input.type(), input.shape()});
  auto plan = std::make_shared<const Plan>(make_plan(specialize(*model_, infos), device_, weights_));
  weights_.prune();
  const std::scoped_lock lock(mutex_);
  if (plans_.size() == max_cached_plans) plans_.erase(plans_.begin());
  return plans_.emplace_back(std::move(plan));
}

void Program::run(const Plan& plan, Tensors inputs, Tensors outputs, const RunOptions& options) const {
  std::unique_ptr<Workspace> workspace;
  if (const std::scoped_lock lock(mutex_); !idle_.empty()) {
    workspace = std::move(idle_.back());
    idle_.pop_back();
  }
  if (!workspace) workspace = std::make_unique<Workspace>(Workspace{.queued = {device_->make_queue()}});
  if (workspace->queued.queue) {
    run_queued(plan, workspace->queued, inputs, outputs, options);
  } else {
    Run(plan, *workspace, inputs, outputs, options).execute();
  }
  const std::scoped_lock lock(mutex_);
  idle_.push_back(std::move(workspace));
}

void Program::run(Tensors inputs, Tensors outputs, const RunOptions& options) const {
  run(*plan_for(inputs), inputs, outputs, options);
}

std::vector<Tensor> Program::run(Tensors inputs, const RunOptions& options) const {
  const std::shared_ptr<const Plan> plan = plan_for(inputs);
  std::vector<Tensor> outputs;
  for (const std::size_t result : plan->results) {
    const Slot& slot = plan->slots[result];
    outputs.push_back(offloads_ ? make_device_tensor(slot.type) : Tensor(slot.type, slot.shape));
  }
  run(*plan, inputs, outputs, options);
  return outputs;
}

}  // namespace ocellus
