#pragma once

#include "runtime/execution/plan.hpp"
#include "runtime/execution/queue.hpp"

namespace ocellus {

/// What a run needs on a device with memory of its own.
struct QueuedWorkspace {
  std::shared_ptr<Queue> queue;
  Location arena;
  std::size_t arena_bytes = 0;
};

/// Runs a plan whose tensors are on the device. Only a step with no kernel brings its inputs to the host.
void run_queued(const Plan& plan, QueuedWorkspace& workspace, Tensors inputs, Tensors outputs,
                const RunOptions& options);

}  // namespace ocellus
