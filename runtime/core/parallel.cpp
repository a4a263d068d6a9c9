#include "runtime/core/parallel.hpp"

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/info.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>

namespace ocellus {
namespace {

struct Workers {
  // TBB counts the caller as one of its threads, but a caller of run_async() does no work.
  tbb::global_control limit{tbb::global_control::max_allowed_parallelism,
                            static_cast<std::size_t>(thread_budget()) + 1};
  tbb::task_arena arena{thread_budget(), 0};
};

tbb::task_arena& arena() {
  // Never destroyed: a task may still be running while the process exits.
  static auto* const workers = new Workers;
  return workers->arena;
}

}  // namespace

int thread_budget() {
  static const int budget = tbb::info::default_concurrency();
  return budget;
}

void run_async(std::function<void()> task) { arena().enqueue(std::move(task)); }

void run_parts(int parts, const std::function<void(int)>& work) {
  arena().execute([&] { tbb::this_task_arena::isolate([&] { tbb::parallel_for(0, parts, work); }); });
}

}  // namespace ocellus
