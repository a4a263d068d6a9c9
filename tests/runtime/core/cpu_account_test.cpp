#include "runtime/core/cpu_account.hpp"

#include <gtest/gtest.h>

#include <ctime>
#include <latch>
#include <thread>

namespace ocellus::test {
namespace {

/// Uses at least this much of the thread's CPU time.
void use_cpu(std::chrono::nanoseconds least) {
  const auto now = [] {
    timespec time{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
  };
  const auto start = now();
  while (now() - start < least) continue;
}

constexpr std::chrono::milliseconds some_work(30);

TEST(CpuAccount, IsChargedWhenAThreadSwitchesOrExitsOrIsSettled) {
  CpuAccount first;
  CpuAccount second;
  std::latch has_worked(1);
  std::latch is_settled(1);
  std::thread thread([&] {
    use_cpu(4 * some_work);
    switch_cpu_account(&first);
    use_cpu(some_work);
    switch_cpu_account(&second);
    use_cpu(some_work);
    has_worked.count_down();
    is_settled.wait();
    use_cpu(some_work);
  });
  has_worked.wait();
  EXPECT_GE(first.total(), some_work);
  EXPECT_LT(first.total(), 5 * some_work);
  EXPECT_EQ(second.total().count(), 0);
  settle_cpu_accounts();
  EXPECT_GE(second.total(), some_work);
  is_settled.count_down();
  thread.join();
  EXPECT_GE(second.total(), 2 * some_work);
}

TEST(CpuAccount, ABatchIsDividedBetweenItsJobs) {
  CpuAccount twice;
  CpuAccount once;
  const std::chrono::nanoseconds before = process_cpu_time();
  {
    const SharedCpuCharge charge({&twice, &once, nullptr, &twice});
    use_cpu(4 * some_work);
  }
  EXPECT_EQ(current_cpu_account(), nullptr);
  EXPECT_EQ(twice.total(), 2 * once.total());
  EXPECT_GE(once.total(), some_work);
  EXPECT_LE(4 * once.total(), process_cpu_time() - before);
}

}  // namespace
}  // namespace ocellus::test
