#include "runtime/execution/engine.hpp"

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <thread>
#include <utility>

#include "ocellus/runtime/error.hpp"
#include "runtime/core/check.hpp"
#include "runtime/core/forks.hpp"
#include "runtime/core/parallel.hpp"
#include "runtime/execution/program.hpp"
#include "runtime/passes/constant_folding.hpp"

namespace ocellus {
namespace {

/// A thread pool for tasks that block. It grows to one thread for each task, and an idle thread exits after a
/// timeout.
class BlockingTaskPool {
 public:
  void start(std::function<void()> task) {
    const std::scoped_lock lock(mutex_);
    if (tasks_.size() >= idle_) {
      std::thread([this] { serve(); }).detach();
      ++idle_;
    }
    tasks_.push_back(std::move(task));
    added_.notify_one();
  }

 private:
  void serve() {
    std::unique_lock lock(mutex_);
    while (added_.wait_for(lock, std::chrono::seconds(5), [&] { return !tasks_.empty(); })) {
      std::function<void()> task = std::move(tasks_.front());
      tasks_.pop_front();
      --idle_;
      lock.unlock();
      std::exchange(task, nullptr)();
      lock.lock();
      ++idle_;
    }
    --idle_;
  }

  std::mutex mutex_;
  std::condition_variable added_;
  std::deque<std::function<void()>> tasks_;
  std::size_t idle_ = 0;
};

}  // namespace

Capacity Device::capacity(int threads) const {
  const int parallel = std::max(thread_budget() / threads, 1);
  return {parallel, parallel};
}

void RunOptions::check_cancelled() const {
  if (cancelled != nullptr && cancelled->load(std::memory_order_relaxed)) throw Cancelled();
}

std::shared_ptr<const Device> configured(std::shared_ptr<const Device> device, ComputePrecision precision,
                                         const DeviceOptions& options) {
  if (!options.empty() && !device->traits().takes_options)
    fail("the device takes no options, but was given '{}'", options.begin()->first);
  if (auto variant = device->configure(precision, options)) return variant;
  return device;
}

std::shared_ptr<const Engine> compile_engine(Model model, std::shared_ptr<const Device> device, int threads) {
  const bool folds_later = device->traits().folds_constants;
  if (!folds_later) fold_constants(model);
  const bool fixed = has_static_inputs(model);
  if (!fixed && device->traits().needs_static_shapes)
    return compile_for_each_shape(std::move(model), std::move(device), threads);
  if (auto engine = device->make_engine(model, threads)) return engine;
  if (folds_later) fold_constants(model);
  device->optimize(model);
  auto program = std::make_shared<Program>(std::make_shared<Model>(std::move(model)), std::move(device));
  if (fixed) program->freeze();
  return program;
}

void start_task(const Capacity& device, std::function<void()> task) {
  if (!device.offloads) return run_async(std::move(task));
  note_threads();
  // Never destroyed: a task may still be running while the process exits.
  static auto* const threads = new BlockingTaskPool;
  threads->start(std::move(task));
}

}  // namespace ocellus
