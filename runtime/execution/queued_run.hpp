// Runs a plan through the command queue of a device that has its own memory.
#pragma once

#include "runtime/execution/plan.hpp"
#include "runtime/execution/queue.hpp"

namespace ocellus {

/// The command queue and the device memory that one run uses.
struct QueuedWorkspace {
  std::shared_ptr<Queue> queue;
  Location arena;
  std::size_t arena_bytes = 0;
};

/// Runs a plan whose tensors are on the device. Only a step that has no kernel copies its inputs to the host.
void run_queued(const Plan& plan, QueuedWorkspace& workspace, Tensors inputs, Tensors outputs,
                const RunOptions& options);

}  // namespace ocellus
