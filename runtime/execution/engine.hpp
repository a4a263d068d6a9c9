#pragma once

#include <atomic>

#include "runtime/execution/device.hpp"
#include "runtime/execution/infer_request.hpp"

namespace ocellus {

struct RunOptions {
  int threads = 1;
  const std::atomic<bool>* cancelled = nullptr;
  std::vector<ProfileEntry>* profile = nullptr;

  void check_cancelled() const;
};

/// A model without variables, made ready to run. Any thread may use it.
class Engine {
 public:
  virtual ~Engine() = default;
  /// The outputs take the results' shapes. Those that roam may be left on a device, and none shares memory
  /// with an input.
  virtual void run(Tensors inputs, Tensors outputs, const RunOptions& options) const = 0;
};

/// The device's own engine if it has one, and otherwise the executor. `model` is rewritten on the way.
std::shared_ptr<const Engine> compile_engine(Model model, std::shared_ptr<const Device> device, int threads);

/// As run_async(). A task that waits for a device which offloads gets a thread outside the budget, so that it
/// keeps no core from working.
void start_task(const Capacity& device, std::function<void()> task);

}  // namespace ocellus
