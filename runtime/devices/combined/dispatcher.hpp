// Load balancing and failover between devices, for MULTI and AUTO.
#pragma once

#include <condition_variable>
#include <deque>
#include <list>
#include <mutex>

#include "runtime/execution/engine.hpp"

namespace ocellus::combined {

/// Runs one model on several devices. An inference that fails on one device is retried on the others. If it
/// succeeds there, the first device was at fault, and is suspended for a while.
///
/// A failed device's memory is lost, so the model state (an LSTM's, say) that is left on it is also copied to
/// the host.
class Dispatcher final : public Engine {
 public:
  enum class Policy : std::uint8_t {
    /// Choose the device that holds the request's state, or else the one expected to finish first.
    soonest,
    /// Choose the first device that is not suspended.
    first,
  };

  explicit Dispatcher(Policy policy) : policy_(policy) {}

  /// Adds a device ahead of all the others. It may be called while inferences run.
  void add_first(std::string name, std::shared_ptr<const Engine> engine, int slots);
  void run(Tensors inputs, Tensors outputs, const RunOptions& options) const override;

 private:
  using Clock = std::chrono::steady_clock;
  struct Checkpoint;

  /// One device, with its running and waiting inferences and its measured latency.
  struct Lane {
    std::string name;
    std::shared_ptr<const Engine> engine;
    /// How many inferences the device runs at a time.
    std::size_t slots = 1;
    /// The start times of the running inferences.
    std::multiset<Clock::time_point> running;
    /// The threads that wait for a slot, in arrival order. Each has its own condition variable, so that a
    /// free slot wakes only one thread.
    std::deque<std::condition_variable*> waiting;
    /// A moving average of the time that one inference takes.
    Clock::duration latency{};
    int measurements = 0;
    Clock::time_point last_measured;
    Clock::time_point suspended_until;

    /// The estimated time until a new inference would finish here, including its wait for a slot.
    Clock::duration time_to_finish(Clock::time_point now) const;
    void measure(Clock::duration time, Clock::time_point now);
    void wake_next() const;
  };

  struct Failure {
    Lane* lane;
    std::exception_ptr error;
    std::string message;
  };

  Lane* choose_locked(Tensors inputs, std::span<const Failure> failures) const;
  static void wait_for_slot_and_run(Lane& lane, std::unique_lock<std::mutex>& lock, Tensors inputs,
                                    Tensors outputs, const RunOptions& options);
  static void run_with_checkpoints(const Lane& lane, Tensors inputs, Tensors outputs,
                                   const RunOptions& options);

  Policy policy_;
  mutable std::mutex mutex_;
  mutable std::list<Lane> lanes_;
};

}  // namespace ocellus::combined
