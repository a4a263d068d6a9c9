// The runtime's one parallel seam. All its threads come from one budget for the whole process.
#pragma once

#include <cstdint>
#include <functional>

#include "ocellus/api.h"

namespace OCELLUS_PRIVATE ocellus {

/// The cores that the process may use, given its CPU affinity and its cgroup's quota.
int thread_budget();

/// Runs `task` soon on a worker thread. It must not throw, and should not wait for another task.
void run_async(std::function<void()> task);

/// Calls `work(part)` for each part below `parts`, on as many threads as are free, the caller's among them.
void run_parts(int parts, const std::function<void(int part)>& work);

}  // namespace ocellus
