#pragma once

namespace ocellus::command {

/// While one exists, the first Ctrl-C or SIGTERM is only noted, so that work can end tidily. A second one, a
/// second or more later, ends the process.
class Interruption {
 public:
  Interruption();
  ~Interruption();
  Interruption(const Interruption&) = delete;
  Interruption& operator=(const Interruption&) = delete;

  static bool requested();
};

/// From now on SIGHUP is only noted.
void note_reload_requests();
/// Whether one has come since the last call.
bool take_reload_request();

}  // namespace ocellus::command
