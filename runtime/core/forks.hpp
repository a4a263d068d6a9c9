// A forked child has none of its parent's threads, and the locks that they held stay locked. The pools of
// oneTBB, GLib and the vendors' runtimes cannot be started again either. So such a child gets an Error from
// whatever would wait for those threads, and does not destroy what they shared.
#pragma once

#include <memory>
#include <utility>

#include "ocellus/api.h"

namespace OCELLUS_PRIVATE ocellus {

/// Whether this process was forked after note_threads(), or while a ForkGuard existed.
bool are_threads_lost() noexcept;
/// Throws an Error if they are lost.
void expect_threads();
/// Call this before starting threads, or a library that may. It throws as expect_threads() does.
void note_threads();

/// For a call that holds locks but may start no thread, since another of the application's threads can fork
/// meanwhile. It throws as expect_threads() does.
class ForkGuard {
 public:
  ForkGuard();
  ~ForkGuard();
  ForkGuard(const ForkGuard&) = delete;
  ForkGuard& operator=(const ForkGuard&) = delete;
};

/// Like std::make_shared(), but the object is not destroyed once the threads are lost.
template <class T, class... Args>
std::shared_ptr<T> make_fork_safe(Args&&... args) {
  return {new T(std::forward<Args>(args)...), [](const T* object) {
            if (!are_threads_lost()) delete object;
          }};
}

}  // namespace ocellus
