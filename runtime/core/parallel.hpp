// The thread pool's wrapper. The whole process shares one pool of thread_budget() workers.
#pragma once

#include <cstdint>
#include <functional>

#include "ocellus/api.h"

namespace OCELLUS_PRIVATE ocellus {

/// The cores that the process may use, given its CPU affinity and its cgroup's quota.
double available_cores();
/// Those cores, rounded up.
int thread_budget();

/// Runs `task` soon on a worker thread. It must not throw, and should not wait for another task.
void run_async(std::function<void()> task);

/// Calls `work(part)` for each part from 0 to `parts` - 1, in parallel on the calling thread and any idle
/// workers.
void run_parts(int parts, const std::function<void(int part)>& work);

}  // namespace ocellus
