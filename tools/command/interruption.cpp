#include "tools/command/interruption.hpp"

#include <poll.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <ctime>
#include <string_view>
#include <tuple>

#include "tools/command/command.hpp"

namespace ocellus::command {
namespace {

/// When the first signal arrived, in milliseconds of the monotonic clock. 0 until then.
std::atomic<long> first_signal = 0;
std::atomic<unsigned> time_limit_seconds = Interruption::default_time_limit.count();
std::atomic<bool> reload_requested = false;

void exit_by_signal(int number) {
  if (getpid() == 1) _exit(128 + number);
  std::signal(number, SIG_DFL);
  std::raise(number);
}

/// Any thread may be blocked for good by now, so this takes no lock, and writes only if that cannot block.
void on_time_limit(int /*number*/) {
  constexpr std::string_view text =
      "ocellus: the outputs did not finish in time, so they may be incomplete\n";
  pollfd errors{STDERR_FILENO, POLLOUT, 0};
  if (poll(&errors, 1, 0) == 1) std::ignore = write(STDERR_FILENO, text.data(), text.size());
  _exit(failed_while_running);
}

void on_signal(int number) {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC, &time);
  const long now = time.tv_sec * 1000 + time.tv_nsec / 1'000'000;
  if (long first = 0; first_signal.compare_exchange_strong(first, now)) {
    std::signal(SIGALRM, on_time_limit);
    alarm(time_limit_seconds);
  } else if (now - first >= 1000) {
    // An earlier repeat is ignored, because wrappers such as timeout and sudo deliver each signal twice.
    exit_by_signal(number);
  }
}

/// Returns the previous handler.
auto handle_signals(void (*handler)(int)) {
  std::signal(SIGINT, handler);
  return std::signal(SIGTERM, handler);
}

}  // namespace

Interruption::Interruption() : outer_handler_(handle_signals(on_signal)) {}
Interruption::~Interruption() { handle_signals(outer_handler_); }
bool Interruption::requested() { return first_signal != 0; }
void Interruption::set_time_limit(std::chrono::seconds limit) {
  time_limit_seconds = static_cast<unsigned>(limit.count());
}

void install_exit_handler() { handle_signals(exit_by_signal); }
void install_reload_handler() {
  std::signal(SIGHUP, [](int /*number*/) { reload_requested = true; });
}
bool take_reload_request() { return reload_requested.exchange(false); }

}  // namespace ocellus::command
