#include "runtime/serving/batch_runner.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <deque>
#include <utility>

#include "runtime/core/check.hpp"
#include "runtime/devices/cpu/image_to_tensor.hpp"
#include "runtime/ops/reduction.hpp"

namespace ocellus::serving {
namespace {

Shape resized(Shape shape, std::size_t axis, std::size_t size) {
  shape.at(axis) = static_cast<std::int64_t>(size);
  return shape;
}

/// Returns a view of one of the `slots` samples along axis 0, without copying.
Tensor sample_of(const Tensor& batch, std::size_t slot, std::size_t slots) {
  if (slots == 1) return batch;
  return {batch.type(), resized(batch.shape(), 0, 1), batch.bytes() + slot * (batch.byte_size() / slots)};
}

/// Calls `copy(in_batch, in_sample, bytes)` for each contiguous run of one sample's bytes in a batch.
template <class Copy>
void for_each_run(const Tensor& batch, const Tensor& sample, std::size_t axis, std::size_t slot, Copy copy) {
  if (sample.size() == 0) return;
  std::size_t runs = 1;
  for (std::size_t outer = 0; outer < axis; ++outer) runs *= static_cast<std::size_t>(sample.shape()[outer]);
  const std::size_t bytes = sample.byte_size() / runs;
  for (std::size_t run = 0; run < runs; ++run) {
    copy(batch.bytes() + run * (batch.byte_size() / runs) + slot * bytes, sample.bytes() + run * bytes,
         bytes);
  }
}

void expect_batch(const Tensor& output, std::size_t axis, std::size_t slots) {
  check(slots == 1 ||
            (axis < output.shape().size() && output.shape()[axis] == static_cast<std::int64_t>(slots)),
        "a batch of {} gave an output of {}", slots, output);
}

/// Releases the input's references to the jobs' images, even if the inference throws.
struct ImageReleaseGuard {
  const Tensor& samples;
  ~ImageReleaseGuard() { set_device_storage(samples, nullptr); }
};

/// A test job that records its outputs, to compare batched with unbatched inference.
class Probe : public Job {
 public:
  Probe(const Tensor& input, std::shared_ptr<State> state)
      : Job(input.shape(), std::move(state)), input_(input) {}

  void write_input(const Tensor& input) const override { input.copy_from(input_); }
  void finish(std::span<const Tensor> outputs, int /*batch_size*/) override {
    for (const Tensor& output : outputs) {
      if (!output) continue;
      const std::vector<float> values = output.to_vector<float>();
      is_blank_.push_back(is_float(output.type()) && std::ranges::count(values, 0.0F) == std::ssize(values));
      std::ranges::copy(values, std::back_inserter(values_));
    }
  }
  void fail(std::exception_ptr /*error*/) noexcept override {}

  bool agrees_with(const Probe& other) const {
    return std::ranges::equal(values_, other.values_, [](float a, float b) {
      return a == b || std::abs(a - b) <= 1e-4F * (1 + std::abs(b)) || (std::isnan(a) && std::isnan(b));
    });
  }

  /// Whether the two would show a slot of a batch that gets no result. They do not if a detector found
  /// nothing in either: then all their outputs agree, or the one that holds its boxes is all zeros in both.
  bool can_be_told_from(const Probe& other) const {
    for (std::size_t i = 0; i < std::min(is_blank_.size(), other.is_blank_.size()); ++i) {
      if (is_blank_[i] && other.is_blank_[i]) return false;
    }
    return !agrees_with(other);
  }

 private:
  Tensor input_;
  std::vector<float> values_;
  /// For each output, whether it is a float tensor of only zeros.
  std::vector<bool> is_blank_;
};

/// Returns values of a similar magnitude to the input's, but with a different mean, range and pattern.
Tensor perturbed(const Tensor& input) {
  std::vector<float> values = input.to_vector<float>();
  std::ranges::reverse(values);
  for (std::size_t i = 0; i < values.size(); ++i)
    values[i] = 1.5F * values[i] + 0.1F * static_cast<float>(i % 7 + 1);
  return Tensor::of(input.shape(), values);
}

/// Whether the model takes the minimum or maximum of a whole tensor, as dynamic quantisation does. In a
/// batch, one stream's frame would then change another's results. A trial can miss that, if its samples have
/// the same range.
bool takes_range_of_batch(const Model& model) {
  return std::ranges::any_of(model.ordered_nodes(), [](const NodePtr& node) {
    if (std::ranges::any_of(node->op().bodies(),
                            [](const Body& body) { return takes_range_of_batch(*body); }))
      return true;
    const auto* reduction = node->as<op::Reduce>();
    if (reduction == nullptr || !is_float(node->input(0).type()) || node->input(0).info().value) return false;
    const PartialShape& shape = node->output_info().shape;
    return (reduction->kind == op::ReduceKind::minimum || reduction->kind == op::ReduceKind::maximum) &&
           (!shape.has_rank() || shape.rank() == 0);
  });
}

}  // namespace

BatchRunner::BatchRunner(const BatchableModel& batchable, const std::shared_ptr<const Device>& device,
                         const std::optional<ImageTensorFormat>& incremental)
    : compiled_(batchable.model, device, {.hint = PerformanceHint::throughput}),
      capacity_(device->capacity(1)),
      ports_(batchable.ports),
      max_batch_(ports_.max_batch) {
  if (incremental) incremental_.emplace(batchable, *device, *incremental);
  // Each stream has its own mask of changed blocks, so streams cannot share a batch.
  if (is_incremental() || takes_range_of_batch(batchable.model)) max_batch_ = 1;
}

BatchRunner::Workspace BatchRunner::make_workspace() const {
  Workspace workspace{compiled_.create_infer_request()};
  // The first may be given as images.
  for (const Port& input : compiled_.inputs())
    workspace.inputs.push_back(workspace.inputs.empty() ? make_device_tensor(input.type())
                                                        : make_tensor(input.type()));
  for (const auto& port : ports_.state) {
    const Port output = compiled_.output(port.output);
    const Tensor next = make_tensor(output.type());
    next.set_shape(workspace.request.output_tensor(port.output).shape());
    workspace.request.set_output_tensor(port.output, next);
  }
  return workspace;
}

Tensor BatchRunner::make_tensor(ElementType type) const {
  return capacity_.offloads ? make_device_tensor(type) : Tensor(type, {0});
}

/// Returns false if the jobs could not run as a batch, and must now run one by one.
bool BatchRunner::try_as_batch(Workspace& workspace, Jobs jobs) {
  try {
    if (!may_batch(workspace, jobs)) return false;
    run_together(workspace, jobs);
  } catch (const Cancelled&) {
    for (Job* const job : jobs) job->fail(std::current_exception());
  } catch (const std::exception&) {
    return false;  // The job that caused the error will fail again when it runs alone.
  }
  return true;
}

void BatchRunner::run(Workspace& workspace, Jobs jobs) {
  if (jobs.size() > 1 && try_as_batch(workspace, jobs)) return;
  for (Job* const& job : jobs) {
    try {
      if (!incremental_ ||
          !incremental_->try_to_finish(*job, workspace.inputs[0], workspace.incremental_outputs))
        run_together(workspace, {&job, 1});
    } catch (const std::exception&) {
      job->fail(std::current_exception());
    }
  }
}

void BatchRunner::run_together(Workspace& workspace, Jobs jobs) const {
  {
    const ImageReleaseGuard guard{workspace.inputs[0]};
    gather(workspace, jobs);
    for (std::size_t i = 0; i < workspace.inputs.size(); ++i)
      workspace.request.set_input_tensor(i, workspace.inputs[i]);
    workspace.request.infer();
  }
  scatter(workspace.request, jobs);
}

std::size_t BatchRunner::slots_for(Jobs jobs) const {
  return ports_.fixed_batch ? static_cast<std::size_t>(ports_.max_batch) : jobs.size();
}

void BatchRunner::gather(Workspace& workspace, Jobs jobs) const {
  const std::size_t slots = slots_for(jobs);
  const Shape& shape = jobs.front()->shape();
  check(slots == 1 || (!shape.empty() && shape[0] == 1), "expected one sample, found {}", shape);
  const Tensor& samples = workspace.inputs[0];
  samples.set_shape(slots == 1 ? shape : resized(shape, 0, slots));
  const bool as_images = gather_images(samples, jobs);
  if (as_images && !has_state()) return;

  for (std::size_t slot = 0; slot < slots; ++slot) {
    // Padding repeats the last job, so that nothing of an earlier batch is left in it.
    const Job& job = *jobs[std::min(slot, jobs.size() - 1)];
    const Tensor sample = sample_of(samples, slot, slots);
    if (!as_images) job.write_input(sample);
    const std::vector<Tensor> state = state_for(job, sample);
    for (std::size_t i = 0; i < state.size(); ++i) {
      const Tensor& batch = workspace.inputs[ports_.state[i].input];
      if (slots == 1) {
        batch.copy_from(state[i]);
        continue;
      }
      const std::size_t axis = ports_.state[i].batch_axis;
      if (slot == 0 && is_device_tensor(batch)) set_device_storage(batch, nullptr);
      if (slot == 0) batch.set_shape(resized(state[i].shape(), axis, slots));
      check(resized(batch.shape(), axis, 1) == state[i].shape(), "the states in a batch differ in shape");
      for_each_run(batch, state[i], axis, slot, [](std::byte* in_batch, std::byte* own, std::size_t bytes) {
        std::memcpy(in_batch, own, bytes);
      });
    }
  }
}

bool BatchRunner::gather_images(const Tensor& samples, Jobs jobs) const {
  if (samples.type() != ElementType::f32) return false;
  const auto images = std::make_shared<DeferredImages>(image_to_tensor);
  for (const Job* const job : jobs) {
    std::optional<ImageRegion> region = job->image_region();
    if (!region) return false;
    images->regions.push_back(std::move(*region));
  }
  images->regions.resize(slots_for(jobs), ImageRegion(images->regions.back()));
  set_device_storage(samples, images);
  return true;
}

std::vector<Tensor> BatchRunner::state_for(const Job& job, const Tensor& input) const {
  const State* const state = job.state();
  const bool known = state != nullptr && !state->tensors_.empty();
  if (known && state->input_shape_ == job.shape()) return state->tensors_;

  std::vector<Tensor> first = ports_.zeros;
  if (ports_.initial) {
    std::vector<Tensor> inputs(first.size() + 1, input);
    for (std::size_t i = 0; i < first.size(); ++i) inputs[ports_.state[i].input] = first[i];
    std::ranges::copy(evaluate(*ports_.initial, inputs), std::back_inserter(first));
  }
  // State survives a change of input size, unless the state's shape depends on the input's.
  const bool still_fits =
      known && std::ranges::equal(first, state->tensors_, {}, &Tensor::shape, &Tensor::shape);
  return still_fits ? state->tensors_ : first;
}

void BatchRunner::scatter(const InferRequest& request, Jobs jobs) const {
  const std::size_t slots = slots_for(jobs);
  std::vector<Tensor> results(ports_.outputs);
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (std::ranges::count(ports_.state, i, &BatchPorts::StatePort::output) > 0) continue;
    results[i] = request.output_tensor(i);
    expect_batch(results[i], 0, slots);
  }
  for (const auto& port : ports_.state)
    expect_batch(request.output_tensor(port.output), port.batch_axis, slots);

  // The batch has succeeded, so an error from here on fails only one job.
  std::vector<Tensor> outputs(results.size());
  for (std::size_t slot = 0; slot < jobs.size(); ++slot) {
    Job& job = *jobs[slot];
    try {
      if (job.state() != nullptr) store_state(request, job, slot, slots);
      for (std::size_t i = 0; i < results.size(); ++i) {
        if (results[i]) outputs[i] = sample_of(results[i], slot, slots);
      }
      job.finish(outputs, static_cast<int>(jobs.size()));
    } catch (const std::exception&) {
      job.fail(std::current_exception());
    }
  }
}

void BatchRunner::store_state(const InferRequest& request, const Job& job, std::size_t slot,
                              std::size_t slots) const {
  State& state = *job.state();
  state.input_shape_ = job.shape();
  for (std::size_t i = 0; i < ports_.state.size(); ++i) {
    const Tensor next = request.output_tensor(ports_.state[i].output);
    if (i == state.tensors_.size()) state.tensors_.push_back(make_tensor(next.type()));
    const Tensor& kept = state.tensors_[i];
    if (slots == 1) {
      kept.copy_from(next);
      continue;
    }
    kept.set_shape(resized(next.shape(), ports_.state[i].batch_axis, 1));
    for_each_run(
        next, kept, ports_.state[i].batch_axis, slot,
        [](std::byte* in_batch, std::byte* own, std::size_t bytes) { std::memcpy(own, in_batch, bytes); });
  }
}

bool BatchRunner::may_batch(Workspace& workspace, Jobs jobs) {
  constexpr int longest_pause = 64;
  const std::scoped_lock lock(probing_);
  if (jobs.size() <= proven_) return true;
  if (std::cmp_greater(jobs.size(), max_batch_.load())) return false;
  if (batches_until_trial_ > 0) {
    --batches_until_trial_;
    return false;
  }
  // A model may fill only its first few slots, so a larger batch needs a new trial.
  const std::size_t size = std::min(std::bit_ceil(jobs.size()), static_cast<std::size_t>(max_batch_));
  const Verdict verdict = try_batch(workspace, *jobs.front(), size);
  if (verdict == Verdict::independent) proven_ = size;
  if (verdict == Verdict::dependent) max_batch_ = static_cast<int>(proven_);
  if (verdict == Verdict::inconclusive)
    batches_until_trial_ = std::exchange(last_pause_, std::clamp(2 * last_pause_, 1, longest_pause));
  return verdict == Verdict::independent;
}

/// Checks that a sample's results do not depend on the others in its batch, or on its place there. Shapes
/// cannot show that a model computes, say, a mean over the whole batch, or loops over a fixed number of
/// samples. So this runs two different samples separately, and then each of them in every slot of a batch.
BatchRunner::Verdict BatchRunner::try_batch(Workspace& workspace, const Job& example,
                                            std::size_t size) const {
  const Tensor input(workspace.inputs[0].type(), example.shape());
  example.write_input(input);
  const std::array samples{input, perturbed(input)};
  // Runs a batch that alternates between the samples. Those that mix only in the state affect the outputs one
  // inference later.
  const auto run_probes = [&](std::size_t first, std::size_t count) {
    std::deque<Probe> probes;
    std::vector<Job*> jobs;
    for (std::size_t slot = 0; slot < count; ++slot)
      jobs.push_back(&probes.emplace_back(samples.at((first + slot) % 2), std::make_shared<State>()));
    for (int step = 0; step < (has_state() ? 2 : 1); ++step) run_together(workspace, jobs);
    return probes;
  };
  const std::array apart{run_probes(0, 1), run_probes(1, 1)};
  if (!apart[0].front().can_be_told_from(apart[1].front())) return Verdict::inconclusive;
  try {
    for (const std::size_t first : {0, 1}) {
      const std::deque<Probe> together = run_probes(first, size);
      for (std::size_t slot = 0; slot < size; ++slot) {
        if (!together[slot].agrees_with(apart.at((first + slot) % 2).front())) return Verdict::dependent;
      }
    }
  } catch (const Cancelled&) {
    throw;
  } catch (const Error&) {
    return Verdict::dependent;
  }
  return Verdict::independent;
}

}  // namespace ocellus::serving
