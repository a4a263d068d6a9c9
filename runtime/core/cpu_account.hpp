// Attributes the CPU time of threads to whatever they are working for. Each thread charges at most one
// account at a time. While none does, as in an ordinary run, no clock is read.
#pragma once

#include <atomic>
#include <chrono>
#include <vector>

#include "ocellus/api.h"

namespace OCELLUS_PRIVATE ocellus {

/// A sum of CPU time. It must outlive every thread that is left charging it. Thread-safe.
class CpuAccount {
 public:
  void add(std::chrono::nanoseconds time) { nanoseconds_ += time.count(); }
  std::chrono::nanoseconds total() const { return std::chrono::nanoseconds(nanoseconds_); }

 private:
  std::atomic<std::int64_t> nanoseconds_ = 0;
};

/// The account that the calling thread charges, or null.
CpuAccount* current_cpu_account();
/// Makes the calling thread charge `account` from now on, or nothing if that is null.
void switch_cpu_account(CpuAccount* account);
/// Brings all accounts up to date. Otherwise a thread's time is added only when it switches account or exits.
void settle_cpu_accounts();
/// The CPU time of all the threads that the process has had.
std::chrono::nanoseconds process_cpu_time();

/// Divides the calling thread's time equally between accounts, some of which may be null, while this object
/// exists. It is for a thread pool's worker, which charges no account afterwards.
class SharedCpuCharge {
 public:
  explicit SharedCpuCharge(std::vector<CpuAccount*> accounts);
  ~SharedCpuCharge();
  SharedCpuCharge(const SharedCpuCharge&) = delete;
  SharedCpuCharge& operator=(const SharedCpuCharge&) = delete;

 private:
  std::vector<CpuAccount*> accounts_;
  CpuAccount whole_;  ///< Collects the time, which the destructor divides.
};

}  // namespace ocellus
