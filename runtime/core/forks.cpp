#include "runtime/core/forks.hpp"

#include <pthread.h>

#include <atomic>

#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

std::atomic<bool> has_threads = false;
std::atomic<int> guarded_calls = 0;
std::atomic<bool> has_lost_threads = false;

[[gnu::constructor]] void watch_forks() {
  pthread_atfork(nullptr, nullptr, [] {
    if (has_threads || guarded_calls > 0) has_lost_threads = true;
  });
}

}  // namespace

bool are_threads_lost() noexcept { return has_lost_threads; }

void expect_threads() {
  check(!are_threads_lost(),
        "Ocellus cannot run in a process that was forked after Ocellus had started its threads. Fork before "
        "loading a model, or call exec() in the child. In Python, use the spawn start method, as in "
        "multiprocessing.get_context(\"spawn\")");
}

void note_threads() {
  expect_threads();
  // Every parallel layer comes here, and a store would take the cache line from the other cores.
  if (!has_threads) has_threads = true;
}

ForkGuard::ForkGuard() {
  expect_threads();
  ++guarded_calls;
}

ForkGuard::~ForkGuard() { --guarded_calls; }

}  // namespace ocellus
