// The commands of `ocellus`, as plain descriptions. Only main.cpp sees the parser, which is slow to compile.
#pragma once

#include <functional>
#include <string>
#include <variant>
#include <vector>

#include "runtime/core/check.hpp"

namespace ocellus::command {

enum ExitStatus : std::uint8_t { success = 0, failed_while_running = 1, wrong_call = 2 };

struct Argument {
  /// As "--device", or "MODEL" for a positional argument.
  std::string name;
  /// Holds the default. A bool is a flag, a number must be positive, and a list may be given many times.
  std::variant<bool*, int*, double*, std::string*, std::vector<std::string>*> target;
  /// What the help calls an option's value, as "NAME=FILE".
  std::string value_name;
  std::string help;
  /// A positional argument always is.
  bool required = false;

  bool is_option() const { return name.starts_with('-'); }
  bool is_flag() const { return std::holds_alternative<bool*>(target); }
};

struct Command {
  std::string name;
  std::string summary;
  std::vector<Argument> arguments;
  /// Keeps the arguments' targets alive. An Error from it is a wrong call, unless it is a Failure.
  std::function<ExitStatus()> run;
  std::vector<Command> subcommands;
};

/// The call was right, but the work went wrong.
class Failure : public Error {
 public:
  using Error::Error;
};

/// Any error from `work` becomes a Failure.
void while_running(const std::function<void()>& work);

/// With all the others as its subcommands.
Command ocellus_command();

Command run_command();
Command check_command();
Command schema_command();
Command inspect_command();
Command infer_command();
Command bench_command();
Command convert_command();
Command models_command();
Command devices_command();

}  // namespace ocellus::command
