// Signal handling: graceful shutdown on SIGINT or SIGTERM, and reloading on SIGHUP.
#pragma once

namespace ocellus::command {

/// While an instance exists, the first SIGINT or SIGTERM only sets requested(), so that the caller can shut
/// down cleanly. Another signal, at least 1 s later, ends the process.
class Interruption {
 public:
  Interruption();
  ~Interruption();
  Interruption(const Interruption&) = delete;
  Interruption& operator=(const Interruption&) = delete;

  static bool requested();
};

/// Installs a SIGHUP handler that records a reload request.
void install_reload_handler();
/// Returns true if SIGHUP has arrived since the last call.
bool take_reload_request();

}  // namespace ocellus::command
