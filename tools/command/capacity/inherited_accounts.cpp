// Makes a new thread add its CPU time to the same counter (CpuAccount) as its creator. libavcodec and x264 do
// their work in threads of their own, which nothing else ties to a stream. The dynamic linker gives every
// library this definition of pthread_create(). It only forwards the call unless the creator has an account,
// as in `ocellus capacity`.
#include <dlfcn.h>
#include <pthread.h>

#include <cerrno>
#include <memory>
#include <new>

#include "runtime/core/cpu_account.hpp"

namespace ocellus::command {
namespace {

struct ThreadStart {
  void* (*routine)(void*);
  void* argument;
  CpuAccount* account;
};

void* start_with_account(void* owned_start) {
  const ThreadStart start = *std::unique_ptr<ThreadStart>(static_cast<ThreadStart*>(owned_start));
  switch_cpu_account(start.account);
  return start.routine(start.argument);
}

}  // namespace
}  // namespace ocellus::command

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's names are reserved.
extern "C" [[gnu::visibility("default")]] int pthread_create(pthread_t* thread,
                                                             const pthread_attr_t* attributes,
                                                             void* (*routine)(void*),
                                                             void* argument) noexcept {
  using namespace ocellus::command;
  static const auto create = reinterpret_cast<decltype(&pthread_create)>(dlsym(RTLD_NEXT, "pthread_create"));
  ocellus::CpuAccount* const account = ocellus::current_cpu_account();
  if (account == nullptr) return create(thread, attributes, routine, argument);
  auto* const start = new (std::nothrow) ThreadStart{routine, argument, account};
  const int error = start != nullptr ? create(thread, attributes, start_with_account, start) : EAGAIN;
  if (error != 0) delete start;
  return error;
}
