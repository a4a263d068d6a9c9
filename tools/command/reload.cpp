// `ocellus reload`: makes a running `ocellus run` read its pipeline file again.
#include <memory>

#include "tools/command/command.hpp"
#include "tools/command/reload_socket.hpp"
#include "tools/command/terminal.hpp"

namespace ocellus::command {

Command reload_command() {
  const auto process = std::make_shared<int>();
  return {"reload",
          "Make a run read its pipeline file again, with this command's environment, and report the outcome",
          {{"PID", process.get(), "", "The process id of `ocellus run`"}},
          [process] {
            const ReloadOutcome outcome = request_reload(*process);
            report_error(outcome.text);
            return outcome.is_applied ? success : usage_error;
          }};
}

}  // namespace ocellus::command
