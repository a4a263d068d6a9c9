#include "elements/inference/model_element.hpp"

#include <algorithm>

namespace ocellus {
namespace {

/// Network frames arrive in bursts, so a backlog that clears within this time does not count as overload.
constexpr std::chrono::milliseconds max_live_wait(100);
/// Limits the unanalysed frames that are queued between jobs. Decoded frames are large, so with a long
/// inference interval it is better to leave a worker idle than to hold more of them.
constexpr int max_frames_between_jobs = 30;

}  // namespace

void FrameJob::finish(std::span<const Tensor> outputs, int batch_size) {
  count_inference(batch_size);
  read_outputs(outputs);
}

ModelElement::ModelElement(std::shared_ptr<const LoadedModel> model)
    : model_(std::move(model)), client_(std::make_shared<serving::Client>(model_->server)) {}

AsyncElement::Needs ModelElement::needs_at_interval(int interval) const {
  // Queue one job more than can run, so that a worker never has to wait for the video decoder.
  const int jobs = client_->jobs_to_keep_busy();
  const auto between = std::min<std::int64_t>(std::int64_t{jobs} * (interval - 1), max_frames_between_jobs);
  return {.frames_in_flight = jobs + 1 + static_cast<int>(between),
          .deadline = model_->server->batch_timeout()};
}

bool ModelElement::swap_model(std::shared_ptr<const LoadedModel> model) {
  if (model == model_) return false;
  model_ = std::move(model);
  states_.clear();
  client_->flush_batch();
  client_ = std::make_shared<serving::Client>(model_->server);
  return true;
}

void ModelElement::expire_states(const Frame& frame) {
  if (frame.restarts) states_.clear();
  states_.follow(frame.results());
}

std::shared_ptr<serving::State> ModelElement::state_of(const StateKey& key) {
  if (!model_->has_state && !model_->server->is_incremental()) return nullptr;
  std::shared_ptr<serving::State>& state = states_[key];
  if (!state) state = std::make_shared<serving::State>();
  return state;
}

bool ModelElement::skip_if_overloaded(const Arrival& arrival) const {
  // A stream with no jobs in flight never skips, so that other streams cannot starve it.
  if (!arrival.live || arrival.unfinished == 0 || !client_->would_wait(max_live_wait, arrival.unfinished)) {
    return false;
  }
  arrival.ticket->count_skip();
  return true;
}

Finish ModelElement::submit(Jobs jobs, Finish finish) const {
  client_->submit(std::move(jobs));
  return [client = client_, finish = std::move(finish)](FrameResults& results) { finish(results); };
}

}  // namespace ocellus
