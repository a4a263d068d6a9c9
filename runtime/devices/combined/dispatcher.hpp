#pragma once

#include <condition_variable>
#include <deque>
#include <list>
#include <mutex>

#include "runtime/execution/engine.hpp"

namespace ocellus::combined {

/// One model on several devices. An inference that fails on one is tried on the others, and if it succeeds
/// there, the fault was the device's, which then rests for a while.
///
/// A device's memory goes with it, so the state that an inference leaves there is also copied to the host.
class Dispatcher final : public Engine {
 public:
  enum class Policy : std::uint8_t {
    /// The device that will finish first, or the one that has the state.
    soonest,
    /// The first device that is not resting.
    first,
  };

  explicit Dispatcher(Policy policy) : policy_(policy) {}

  /// Before all the others. It may be called while inferences run.
  void add_first(std::string name, std::shared_ptr<const Engine> engine, int slots);
  void run(Tensors inputs, Tensors outputs, const RunOptions& options) const override;

 private:
  using Clock = std::chrono::steady_clock;
  struct Checkpoint;

  struct Lane {
    std::string name;
    std::shared_ptr<const Engine> engine;
    /// How many inferences it takes at a time.
    std::size_t slots = 1;
    std::multiset<Clock::time_point> running;
    /// Those that wait for a slot, in turn. Each has its own, so that a free slot wakes one thread.
    std::deque<std::condition_variable*> waiting;
    /// A running mean of one inference's time.
    Clock::duration pace{};
    int measurements = 0;
    Clock::time_point last_measured;
    Clock::time_point rests_until;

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
  static void run_in_turn(Lane& lane, std::unique_lock<std::mutex>& lock, Tensors inputs, Tensors outputs,
                          const RunOptions& options);
  static void run_with_checkpoints(const Lane& lane, Tensors inputs, Tensors outputs,
                                   const RunOptions& options);

  Policy policy_;
  mutable std::mutex mutex_;
  mutable std::list<Lane> lanes_;
};

/// Says on stderr that a device is out of use, since nothing else would show it but the speed.
void report_trouble(std::string_view device, std::string_view error);

}  // namespace ocellus::combined
