#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>

#include "runtime/core/parallel.hpp"

namespace ocellus::test {

/// Blocks every worker thread until open() or its destruction, so that a test controls which work is queued.
class WorkerBlocker {
 public:
  WorkerBlocker() {
    for (int i = 0; i < thread_budget(); ++i) {
      run_async([gate = gate_] {
        std::unique_lock lock(gate->mutex);
        ++gate->arrived;
        gate->changed.notify_all();
        gate->changed.wait(lock, [&] { return gate->open; });
      });
    }
    std::unique_lock lock(gate_->mutex);
    gate_->changed.wait(lock, [&] { return gate_->arrived == thread_budget(); });
  }
  ~WorkerBlocker() { open(); }
  WorkerBlocker(const WorkerBlocker&) = delete;
  WorkerBlocker& operator=(const WorkerBlocker&) = delete;

  void open() {
    const std::scoped_lock lock(gate_->mutex);
    gate_->open = true;
    gate_->changed.notify_all();
  }

 private:
  struct Gate {
    std::mutex mutex;
    std::condition_variable changed;
    int arrived = 0;
    bool open = false;
  };

  std::shared_ptr<Gate> gate_ = std::make_shared<Gate>();
};

}  // namespace ocellus::test
