// Inference, the stage between preprocessing and decoding: submits an element's jobs to its model's server,
// the serving::Server that queues, batches and runs the jobs of every element that shares the model.
#pragma once

#include "elements/base/async_element.hpp"
#include "elements/base/state_map.hpp"
#include "elements/inference/loaded_model.hpp"

namespace OCELLUS_PRIVATE ocellus {

/// An inference job for one frame. The frame stays in the element's queue until the job is destroyed.
class FrameJob : public serving::Job {
 public:
  FrameJob(Shape shape, std::shared_ptr<serving::State> state, std::shared_ptr<FrameTicket> ticket)
      : Job(std::move(shape), std::move(state)), ticket_(std::move(ticket)) {}

  void finish(std::span<const Tensor> outputs, int batch_size) final;
  void fail(std::exception_ptr error) noexcept final { ticket_->fail(error); }

 protected:
  void count_inference(int batch_size) const { ticket_->count_inference(batch_size, computed_share()); }

 private:
  virtual void read_outputs(std::span<const Tensor> outputs) = 0;
  /// The fraction of the model's work that was done. Only incremental inference makes it less than 1.
  virtual double computed_share() const { return 1; }

  std::shared_ptr<FrameTicket> ticket_;
};

using Jobs = std::vector<std::unique_ptr<serving::Job>>;

/// An asynchronous element that runs a model.
class ModelElement : public AsyncElement {
 public:
  explicit ModelElement(std::shared_ptr<const LoadedModel> model);

  Needs needs() const override { return needs_at_interval(1); }
  void flush_batch() final { client_->flush_batch(); }
  void flush() override { client_->withdraw(); }

 protected:
  const LoadedModel& model() const { return *model_; }
  /// The queueing requirements when one frame in every `interval` is analysed.
  Needs needs_at_interval(int interval) const;
  /// Switches to `model`, and returns false if it is already in use. Frames in flight finish on the old
  /// model.
  bool swap_model(std::shared_ptr<const LoadedModel> model);

  /// Frees the model state (a recurrent model's memory, or incremental inference's caches) of ended tracks,
  /// or all state after a discontinuity. Call it once for every frame.
  void expire_states(const Frame& frame);
  /// Returns the model state for `key`, creating it on first use. Returns null if the model has no state and
  /// inference is not incremental.
  std::shared_ptr<serving::State> state_of(const StateKey& key);
  std::size_t state_count() const { return states_.size(); }
  StateMap<std::shared_ptr<serving::State>>& states() { return states_; }

  /// Returns true, and counts the frame as skipped, if analysing it would make a live stream fall behind.
  bool skip_if_overloaded(const Arrival& arrival) const;
  /// Submits the jobs. Returns `finish`, wrapped so that their server stays alive while the frame is queued.
  Finish submit(Jobs jobs, Finish finish) const;

 private:
  std::shared_ptr<const LoadedModel> model_;
  std::shared_ptr<serving::Client> client_;
  StateMap<std::shared_ptr<serving::State>> states_;
};

}  // namespace ocellus
