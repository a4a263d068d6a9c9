// Signal handling: graceful shutdown on SIGINT or SIGTERM, and reloading on SIGHUP.
#pragma once

#include <chrono>

namespace ocellus::command {

/// While an instance exists, the first SIGINT or SIGTERM only sets requested(), so that the caller can shut
/// down cleanly. The process ends at another signal, at least 1 s later, or when the time limit is over.
/// Instances may be nested.
class Interruption {
 public:
  static constexpr std::chrono::seconds default_time_limit{50};

  Interruption();
  ~Interruption();
  Interruption(const Interruption&) = delete;
  Interruption& operator=(const Interruption&) = delete;

  static bool requested();
  static void set_time_limit(std::chrono::seconds limit);

 private:
  void (*outer_handler_)(int);
};

/// Makes SIGINT and SIGTERM end the process even if it is PID 1 in a container, for which the kernel
/// ignores them by default.
void install_exit_handler();
/// Installs a SIGHUP handler that records a reload request.
void install_reload_handler();
/// Returns true if SIGHUP has arrived since the last call.
bool take_reload_request();

}  // namespace ocellus::command
