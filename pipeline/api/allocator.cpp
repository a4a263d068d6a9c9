#include "pipeline/api/allocator.hpp"

#include <malloc.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdlib>
#include <cstring>

#include "elements/base/reconnection.hpp"
#include "runtime/core/parallel.hpp"

namespace ocellus {

void use_one_arena_per_core() {
#ifdef __GLIBC__
  const char* const tunables = std::getenv("GLIBC_TUNABLES");
  const bool is_chosen = std::getenv("MALLOC_ARENA_MAX") != nullptr ||
                         (tunables != nullptr && std::strstr(tunables, "glibc.malloc.arena_max") != nullptr);
  if (!is_chosen) mallopt(M_ARENA_MAX, std::max(thread_budget(), 2));
#endif
}

void release_free_memory() {
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}

std::jthread keep_releasing_free_memory() {
  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::seconds interval(10);
  // The time is shared, so that it also comes in a series of pipelines that each last less than the interval.
  static std::atomic<Clock::time_point> next = Clock::now() + interval;
  return std::jthread([](const std::stop_token& stop) {
    for (Clock::time_point due = next; sleep_until(due, stop); due = next) {
      if (next.compare_exchange_strong(due, Clock::now() + interval)) release_free_memory();
    }
  });
}

}  // namespace ocellus
