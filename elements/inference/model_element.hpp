// The middle stage: an element's place at the server of its model.
#pragma once

#include "elements/base/async_element.hpp"
#include "elements/base/state_map.hpp"
#include "elements/inference/loaded_model.hpp"

namespace ocellus {

/// A job that holds its frame in the element's queue for as long as it lives.
class FrameJob : public serving::Job {
 public:
  FrameJob(Shape shape, std::shared_ptr<serving::State> state, std::shared_ptr<FrameTicket> ticket)
      : Job(std::move(shape), std::move(state)), ticket_(std::move(ticket)) {}

  void finish(std::span<const Tensor> outputs, int batch_size) final;
  void fail(std::exception_ptr error) noexcept final { ticket_->fail(error); }

 private:
  virtual void read_outputs(std::span<const Tensor> outputs) = 0;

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
  /// For one frame in so many being analysed.
  Needs needs_at_interval(int interval) const;
  /// Frames that are under way finish on the old model. False if it is the same one.
  bool swap_model(std::shared_ptr<const LoadedModel> model);

  /// Once for every frame: frees the state of whatever has ended.
  void follow(const Frame& frame);
  /// Null if the model has no state.
  std::shared_ptr<serving::State> state_of(const StateKey& owner);
  std::size_t states() const { return states_.size(); }

  /// Whether analysing this frame would make a live stream fall behind. If so, it is counted as skipped.
  bool skips(const Arrival& arrival) const;
  /// Gives `finish` back, made to keep the jobs' server for as long as the frame is queued.
  Finish submit(Jobs jobs, Finish finish) const;

 private:
  std::shared_ptr<const LoadedModel> model_;
  std::shared_ptr<serving::Client> client_;
  StateMap<std::shared_ptr<serving::State>> states_;
};

}  // namespace ocellus
