#include "runtime/devices/combined/dispatcher.hpp"

#include <algorithm>
#include <cstring>

#include "runtime/core/check.hpp"
#include "runtime/core/device_tensor.hpp"

namespace ocellus::combined {
namespace {

using namespace std::chrono_literals;

constexpr auto suspension_after_failure = 30s;
/// A device that seemed too slow to use is measured again after it has idled for this many times its latency.
constexpr int idle_inferences = 100;

/// Without this warning, the only symptom would be lower throughput.
void warn_device_failed(std::string_view device, std::string_view error) {
  std::fputs(message("ocellus: {} failed, so its work goes to another device: {}\n", device, error).c_str(),
             stderr);
}

}  // namespace

/// A stateful model's state tensor on the device that computed it, with a backup in host memory.
struct Dispatcher::Checkpoint final : DeviceStorage {
  Checkpoint(const Lane& producer, const Tensor& state)
      : lane(&producer),
        on_device(device_storage_of(state)),
        on_host(on_device ? state.clone() : state.reshaped(state.shape())) {}

  static const Checkpoint* of(const Tensor& tensor) {
    return dynamic_cast<const Checkpoint*>(device_storage_of(tensor).get());
  }

  void read(std::byte* target, std::size_t bytes) const override {
    if (bytes > 0) std::memcpy(target, on_host.bytes(), bytes);
  }

  Tensor for_lane(const Lane& user) const {
    return &user == lane && on_device ? make_device_tensor(on_host.type(), on_host.shape(), on_device)
                                      : on_host;
  }

  const Lane* lane;
  std::shared_ptr<const DeviceStorage> on_device;
  Tensor on_host;
};

Dispatcher::Clock::duration Dispatcher::Lane::time_to_finish(Clock::time_point now) const {
  const bool has_room = running.size() + waiting.size() < slots;
  const bool known = measurements > 1;
  if (has_room)
    return known && now - last_measured < idle_inferences * latency ? latency : Clock::duration::zero();
  // A device's first inference may have kernels to compile. Until its latency is known, assume a very long
  // one, so that inferences go to another device rather than queue here.
  const Clock::duration each = known ? latency : 1h;
  // An overdue inference is assumed to need as much more time as it is already late.
  const Clock::duration left = running.empty() ? each : std::chrono::abs(each - (now - *running.begin()));
  return left + each * std::ssize(waiting) / static_cast<std::int64_t>(slots) + each;
}

void Dispatcher::Lane::measure(Clock::duration time, Clock::time_point now) {
  // Restart the average after the first measurement, which includes warm-up, and after a long idle period.
  const bool restart = measurements < 2 || now - time - last_measured >= idle_inferences * latency;
  latency = restart ? time : (3 * latency + time) / 4;
  measurements = std::min(measurements + 1, 2);
  last_measured = now;
}

void Dispatcher::Lane::wake_next() const {
  if (!waiting.empty() && running.size() < slots) waiting.front()->notify_one();
}

void Dispatcher::add_first(std::string name, std::shared_ptr<const Engine> engine, int slots) {
  const std::scoped_lock lock(mutex_);
  lanes_.push_front({std::move(name), std::move(engine), static_cast<std::size_t>(std::max(slots, 1))});
}

Dispatcher::Lane* Dispatcher::choose_locked(Tensors inputs, std::span<const Failure> failures) const {
  const auto state = std::ranges::find_if(inputs, Checkpoint::of);
  const Lane* const state_lane = state != inputs.end() ? Checkpoint::of(*state)->lane : nullptr;
  const Clock::time_point now = Clock::now();
  // The lowest tuple wins: not suspended, then holding the state, then the soonest to finish.
  const auto rank = [&](const Lane& lane) {
    const bool by_time = policy_ == Policy::soonest;
    return std::tuple(now < lane.suspended_until, by_time && &lane != state_lane,
                      by_time ? lane.time_to_finish(now) : 0s);
  };
  Lane* best = nullptr;
  for (Lane& lane : lanes_) {
    if (std::ranges::count(failures, &lane, &Failure::lane) == 0 &&
        (best == nullptr || rank(lane) < rank(*best)))
      best = &lane;
  }
  return best;
}

void Dispatcher::run_with_checkpoints(const Lane& lane, Tensors inputs, Tensors outputs,
                                      const RunOptions& options) {
  std::vector<Tensor> arguments;
  for (const Tensor& input : inputs) {
    const Checkpoint* const state = Checkpoint::of(input);
    arguments.push_back(state != nullptr ? state->for_lane(lane) : input);
  }
  std::vector<Tensor> results;
  for (const Tensor& output : outputs)
    results.push_back(is_device_tensor(output) ? make_device_tensor(output.type()) : output);
  lane.engine->run(arguments, results, options);
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (!is_device_tensor(outputs[i])) continue;
    outputs[i].set_shape(results[i].shape());
    set_device_storage(outputs[i], std::make_shared<Checkpoint>(lane, results[i]));
  }
}

void Dispatcher::wait_for_slot_and_run(Lane& lane, std::unique_lock<std::mutex>& lock, Tensors inputs,
                                       Tensors outputs, const RunOptions& options) {
  std::condition_variable turn;
  lane.waiting.push_back(&turn);
  turn.wait(lock, [&] { return lane.waiting.front() == &turn && lane.running.size() < lane.slots; });
  lane.waiting.pop_front();
  const auto start = lane.running.insert(Clock::now());
  lane.wake_next();
  lock.unlock();
  std::exception_ptr error;
  try {
    options.check_cancelled();
    run_with_checkpoints(lane, inputs, outputs, options);
  } catch (...) {
    error = std::current_exception();
  }
  const Clock::time_point end = Clock::now();
  lock.lock();
  if (!error) lane.measure(end - *start, end);
  lane.running.erase(start);
  lane.wake_next();
  if (error) std::rethrow_exception(error);
}

void Dispatcher::run(Tensors inputs, Tensors outputs, const RunOptions& options) const {
  std::vector<Failure> failures;
  std::unique_lock lock(mutex_);
  for (bool done = false; !done;) {
    Lane* const lane = choose_locked(inputs, failures);
    // The inference failed on every device, so blame the input and suspend no device.
    if (lane == nullptr) std::rethrow_exception(failures.back().error);
    try {
      wait_for_slot_and_run(*lane, lock, inputs, outputs, options);
      done = true;
    } catch (const Cancelled&) {
      throw;
    } catch (const std::exception& error) {
      failures.push_back({lane, std::current_exception(), error.what()});
      if (options.profile != nullptr) options.profile->clear();
    }
  }
  const Clock::time_point now = Clock::now();
  for (const Failure& failure : failures) {
    if (failure.lane->suspended_until <= now) warn_device_failed(failure.lane->name, failure.message);
    failure.lane->suspended_until = now + suspension_after_failure;
  }
}

}  // namespace ocellus::combined
