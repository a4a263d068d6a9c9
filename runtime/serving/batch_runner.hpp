#pragma once

#include <atomic>
#include <mutex>

#include "ocellus/device.hpp"
#include "ocellus/runtime/compiled_model.hpp"
#include "runtime/serving/batchable_model.hpp"
#include "runtime/serving/incremental_runner.hpp"
#include "runtime/serving/job.hpp"

namespace ocellus::serving {

/// Runs jobs as a batch: gathers their inputs and state, runs the inference, and scatters the outputs.
/// Several threads may use it at once, each with its own Workspace.
class BatchRunner {
 public:
  using Jobs = std::span<Job* const>;

  /// One worker's request and input tensors, which are reused from batch to batch.
  struct Workspace {
    InferRequest request;
    std::vector<Tensor> inputs;
    std::vector<Tensor> incremental_outputs;
  };

  /// If `incremental` is set, jobs recompute only the changed parts of their images. It is the format of a
  /// typical input.
  BatchRunner(const BatchableModel& batchable, const std::shared_ptr<const Device>& device,
              const std::optional<ImageTensorFormat>& incremental);

  Workspace make_workspace() const;
  const Capacity& capacity() const { return capacity_; }
  /// The largest batch size. It drops if a trial shows that a sample's results depend on the batch.
  int max_batch() const { return max_batch_; }
  bool fixed_batch() const { return ports_.fixed_batch; }
  /// Whether the model is recurrent: it carries tensors from one inference to the next.
  bool has_state() const { return !ports_.state.empty(); }
  bool is_incremental() const { return incremental_ && incremental_->obstacle().empty(); }
  /// Why the model does not run incrementally though it was asked to, or an empty string.
  std::string incremental_obstacle() const { return incremental_ ? incremental_->obstacle() : ""; }

  /// Finishes or fails each job. All the jobs must have the same shape. A job's state changes only if its
  /// inference succeeds, and one job's failure does not fail the others.
  void run(Workspace& workspace, Jobs jobs);

 private:
  bool try_as_batch(Workspace& workspace, Jobs jobs);
  void run_together(Workspace& workspace, Jobs jobs) const;
  /// The batch size of the inference: one slot for each job, plus padding if the model's batch is fixed.
  std::size_t slots_for(Jobs jobs) const;
  void gather(Workspace& workspace, Jobs jobs) const;
  /// Attaches the jobs' images to `samples` for the device to preprocess. Returns false if it cannot.
  bool gather_images(const Tensor& samples, Jobs jobs) const;
  Tensor make_tensor(ElementType type) const;
  std::vector<Tensor> state_for(const Job& job, const Tensor& input) const;
  void scatter(const InferRequest& request, Jobs jobs) const;
  void store_state(const InferRequest& request, const Job& job, std::size_t slot, std::size_t slots) const;
  enum class Verdict : std::uint8_t { independent, dependent, inconclusive };
  bool may_batch(Workspace& workspace, Jobs jobs);
  Verdict try_batch(Workspace& workspace, const Job& example, std::size_t size) const;

  CompiledModel compiled_;
  Capacity capacity_;
  BatchPorts ports_;
  std::optional<IncrementalRunner> incremental_;
  std::atomic<int> max_batch_;
  /// Guards the members below.
  std::mutex probing_;
  /// The largest batch size that has passed a trial.
  std::size_t proven_ = 1;
  /// After an inconclusive trial, how many batches run one by one before the next, and how many did last
  /// time.
  int batches_until_trial_ = 0;
  int last_pause_ = 0;
};

}  // namespace ocellus::serving
