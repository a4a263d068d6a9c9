// The connection between `ocellus reload` and `ocellus run`. Unlike a signal, it carries the environment
// variables to the run, and the outcome back. It is an abstract Unix socket named after the process, open to
// its user and to root.
#pragma once

#include <functional>
#include <string>

#include "pipeline/config/variables.hpp"

namespace ocellus::command {

struct ReloadOutcome {
  bool is_applied = false;
  /// What has changed, or why the pipeline file is refused.
  std::string text;
};

class ReloadListener {
 public:
  /// If the socket cannot be made, the run goes on, and `ocellus reload` fails.
  ReloadListener();
  ~ReloadListener();
  ReloadListener(const ReloadListener&) = delete;
  ReloadListener& operator=(const ReloadListener&) = delete;

  /// Answers a request, if one is waiting.
  void poll(const std::function<ReloadOutcome(const pipeline::Variables&)>& reload) const;

 private:
  int socket_;
};

/// Throws an Error if a variable that configures the process itself, such as OCELLUS_HTTP_TOKEN, is not as it
/// was at the start. A reload cannot apply that.
void expect_same_process_settings(const pipeline::Variables& variables);
/// Sends this process's environment, and waits for the outcome.
ReloadOutcome request_reload(int process);

}  // namespace ocellus::command
