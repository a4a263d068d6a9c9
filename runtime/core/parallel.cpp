#include "runtime/core/parallel.hpp"

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/info.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "runtime/core/cpu_quota.hpp"
#include "runtime/core/forks.hpp"

namespace ocellus {

double available_cores() {
  static const double available = [] {
    const double cores = tbb::info::default_concurrency();
    return std::min(cores, cpu_quota("/proc/self/cgroup", "/sys/fs/cgroup").value_or(cores));
  }();
  return available;
}

int thread_budget() { return static_cast<int>(std::ceil(available_cores())); }

#ifdef __SANITIZE_THREAD__

// ThreadSanitizer cannot see the synchronisation inside an uninstrumented oneTBB, so it gets plain threads.
void run_async(std::function<void()> task) {
  struct Pool {
    std::mutex mutex;
    std::deque<std::function<void()>> tasks;
    int threads = 0;
  };
  note_threads();
  static auto* const pool = new Pool;
  const std::scoped_lock lock(pool->mutex);
  pool->tasks.push_back(std::move(task));
  if (pool->threads == thread_budget()) return;
  ++pool->threads;
  std::thread([] {
    std::unique_lock held(pool->mutex);
    while (!pool->tasks.empty()) {
      std::function<void()> next = std::move(pool->tasks.front());
      pool->tasks.pop_front();
      held.unlock();
      std::exchange(next, nullptr)();
      held.lock();
    }
    --pool->threads;
  }).detach();
}

void run_parts(int parts, const std::function<void(int)>& work) {
  note_threads();
  std::vector<std::jthread> threads;
  for (int part = 0; part < parts; ++part) threads.emplace_back(std::cref(work), part);
}

#else

namespace {

/// Both TBB arenas share the same worker threads.
struct Workers {
  // TBB counts the caller as one of its threads, but a caller of run_async() does no work.
  tbb::global_control limit{tbb::global_control::max_allowed_parallelism,
                            static_cast<std::size_t>(thread_budget()) + 1};
  tbb::task_arena tasks{thread_budget(), 0};  ///< For run_async().
  tbb::task_arena parts{thread_budget(), 1};  ///< For run_parts(); one slot is reserved for the caller.
};

Workers& workers() {
  note_threads();
  // Never destroyed: a task may still be running while the process exits.
  static auto* const instance = new Workers;
  return *instance;
}

}  // namespace

void run_async(std::function<void()> task) { workers().tasks.enqueue(std::move(task)); }

void run_parts(int parts, const std::function<void(int)>& work) {
  workers().parts.execute([&] {
    tbb::this_task_arena::isolate([&] { tbb::parallel_for(0, parts, work, tbb::simple_partitioner()); });
  });
}

#endif

}  // namespace ocellus
