#include "runtime/core/cpu_account.hpp"

#include <pthread.h>

#include <algorithm>
#include <ctime>
#include <mutex>
#include <set>
#include <utility>

namespace ocellus {
namespace {

std::chrono::nanoseconds read_clock(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

/// The CPU clock of one thread that has charged an account.
class ThreadClock {
 public:
  ThreadClock() {
    pthread_getcpuclockid(pthread_self(), &clock_);
    const std::scoped_lock lock(all().mutex);
    all().clocks.insert(this);
  }

  ~ThreadClock() {
    switch_to(nullptr);
    const std::scoped_lock lock(all().mutex);
    all().clocks.erase(this);
  }

  ThreadClock(const ThreadClock&) = delete;
  ThreadClock& operator=(const ThreadClock&) = delete;

  void switch_to(CpuAccount* account) {
    const std::scoped_lock lock(mutex_);
    settle_locked();
    account_ = account;
  }

  static void settle_all() {
    const std::scoped_lock lock(all().mutex);
    for (ThreadClock* const clock : all().clocks) {
      const std::scoped_lock own(clock->mutex_);
      clock->settle_locked();
    }
  }

 private:
  struct All {
    std::mutex mutex;
    std::set<ThreadClock*> clocks;
  };

  static All& all() {
    // Never destroyed: a thread may end while the process exits.
    static auto* const instance = new All;
    return *instance;
  }

  void settle_locked() {  // Adds the CPU time used since the last call to the current account.
    const std::chrono::nanoseconds now = read_clock(clock_);
    if (account_ != nullptr) account_->add(now - settled_);
    settled_ = now;
  }

  clockid_t clock_{};
  std::mutex mutex_;
  CpuAccount* account_ = nullptr;
  std::chrono::nanoseconds settled_{};  ///< The clock's reading when time was last added to an account.
};

thread_local CpuAccount* account_of_this_thread = nullptr;

}  // namespace

CpuAccount* current_cpu_account() { return account_of_this_thread; }

void switch_cpu_account(CpuAccount* account) {
  if (std::exchange(account_of_this_thread, account) == account) return;
  thread_local ThreadClock clock;
  clock.switch_to(account);
}

void settle_cpu_accounts() { ThreadClock::settle_all(); }

std::chrono::nanoseconds process_cpu_time() { return read_clock(CLOCK_PROCESS_CPUTIME_ID); }

SharedCpuCharge::SharedCpuCharge(std::vector<CpuAccount*> accounts) : accounts_(std::move(accounts)) {
  const bool has_account = std::ranges::count(accounts_, nullptr) < std::ssize(accounts_);
  switch_cpu_account(has_account ? &whole_ : nullptr);
}

SharedCpuCharge::~SharedCpuCharge() {
  switch_cpu_account(nullptr);
  for (CpuAccount* const account : accounts_) {
    if (account != nullptr) account->add(whole_.total() / std::ssize(accounts_));
  }
}

}  // namespace ocellus
