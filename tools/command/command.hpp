// Describes the subcommands of `ocellus` as plain data. Only main.cpp includes CLI11, which is slow to
// compile.
#pragma once

#include <functional>
#include <string>
#include <variant>
#include <vector>

#include "runtime/core/check.hpp"

namespace ocellus::command {

enum ExitStatus : std::uint8_t { success = 0, failed_while_running = 1, usage_error = 2, inconclusive = 3 };

struct Argument {
  /// An option such as "--device", or a positional argument such as "MODEL".
  std::string name;
  /// Receives the parsed value, and holds the default until then. A bool is a flag, a number must be
  /// positive, a list option may be repeated, and a positional list takes one or more values.
  std::variant<bool*, int*, double*, std::string*, std::vector<std::string>*> target;
  /// The placeholder for the option's value in the help text, such as "NAME=FILE". If it ends in "...", the
  /// option takes every value that follows it.
  std::string value_name;
  std::string help;
  /// Applies to options only: positional arguments are always required.
  bool required = false;

  bool is_option() const { return name.starts_with('-'); }
  bool is_flag() const { return std::holds_alternative<bool*>(target); }
};

struct Command {
  std::string name;
  std::string summary;
  std::vector<Argument> arguments;
  /// Runs the command, and owns the arguments' targets. Throwing Error exits with `usage_error`, and throwing
  /// RuntimeFailure exits with `failed_while_running`.
  std::function<ExitStatus()> run;
  std::vector<Command> subcommands;
};

/// An error that occurs while running a command whose arguments were valid.
class RuntimeFailure : public Error {
 public:
  using Error::Error;
};

/// Runs `work`, and rethrows any exception from it as a RuntimeFailure.
void as_runtime_failure(const std::function<void()>& work);

/// Returns the top-level command, whose subcommands are those below.
Command ocellus_command();

Command init_command();
Command run_command();
Command check_command();
Command capacity_command();
Command reload_command();
Command events_command();
Command counts_command();
Command schema_command();
Command detect_command();
Command eval_command();
Command inspect_command();
Command infer_command();
Command bench_command();
Command convert_command();
Command quantize_command();
Command verify_command();
Command models_command();
Command devices_command();

}  // namespace ocellus::command
