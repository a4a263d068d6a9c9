#include "tools/command/interruption.hpp"

#include <atomic>
#include <csignal>
#include <ctime>

namespace ocellus::command {
namespace {

/// When the first signal arrived, in milliseconds of the monotonic clock. 0 until then.
std::atomic<long> first_signal = 0;
std::atomic<bool> reload_requested = false;

void on_signal(int number) {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC, &time);
  const long now = time.tv_sec * 1000 + time.tv_nsec / 1'000'000;
  long first = 0;
  // Ignore a repeat within 1 s, because wrappers such as timeout and sudo deliver each signal twice.
  if (first_signal.compare_exchange_strong(first, now) || now - first < 1000) return;
  std::signal(number, SIG_DFL);
  std::raise(number);
}

void handle_signals(void (*handler)(int)) {
  for (const int number : {SIGINT, SIGTERM}) std::signal(number, handler);
}

}  // namespace

Interruption::Interruption() { handle_signals(on_signal); }
Interruption::~Interruption() { handle_signals(SIG_DFL); }
bool Interruption::requested() { return first_signal != 0; }

void install_reload_handler() {
  std::signal(SIGHUP, [](int /*number*/) { reload_requested = true; });
}
bool take_reload_request() { return reload_requested.exchange(false); }

}  // namespace ocellus::command
