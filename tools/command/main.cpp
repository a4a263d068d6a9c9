#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include "models/support/text.hpp"
#include "tools/command/command.hpp"
#include "tools/command/terminal.hpp"

namespace ocellus::command {
namespace {

std::string expect_positive(const std::string& text) {
  const double value = std::strtod(text.c_str(), nullptr);
  return value > 0 && std::isfinite(value) ? "" : message("expected a positive number, found '{}'", text);
}

void add_argument(CLI::App& app, const Argument& argument) {
  CLI::Option* option = std::visit(
      [&]<class T>(T* target) {
        if constexpr (std::is_same_v<T, bool>) {
          return app.add_flag(argument.name, *target, argument.help);
        } else if constexpr (std::is_arithmetic_v<T>) {
          return app.add_option(argument.name, *target, argument.help)->check(expect_positive);
        } else {
          return app.add_option(argument.name, *target, argument.help)
              ->allow_extra_args((!argument.is_option() || argument.value_name.ends_with("...")) &&
                                 !std::is_same_v<T, std::string>);
        }
      },
      argument.target);
  option->type_name(argument.value_name)->required(argument.required || !argument.is_option());
}

void add_command(CLI::App& app, const Command& command, ExitStatus& status) {
  for (const Argument& argument : command.arguments) add_argument(app, argument);
  for (const Command& each : command.subcommands) {
    add_command(*app.add_subcommand(each.name, each.summary), each, status);
  }
  app.require_subcommand(command.subcommands.empty() ? 0 : 1);
  if (command.run) app.callback([&] { status = command.run(); });
}

/// Reports an unknown subcommand with a suggestion. CLI11 would only say that a subcommand is required.
void expect_known_command(const Command& command, const char* const* words) {
  if (command.subcommands.empty() || *words == nullptr || **words == '-') return;
  std::vector<std::string> names;
  for (const Command& each : command.subcommands) {
    if (each.name == *words) return expect_known_command(each, words + 1);
    names.push_back(each.name);
  }
  fail("unknown command '{}': {}", *words, suggestion(*words, names));
}

ExitStatus dispatch(int argc, const char* const* argv) {
  const Command all = ocellus_command();
  ExitStatus status = success;
  CLI::App app(all.summary, all.name);
  app.set_version_flag("--version", "ocellus " OCELLUS_VERSION);
  add_command(app, all, status);
  if (argc < 2) {
    fmt::print(stderr, "{}", app.help());
    return usage_error;
  }
  expect_known_command(all, argv + 1);
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    app.exit(request);
  } catch (const CLI::ParseError& error) {
    fail("{} (see --help)", error.what());
  }
  return status;
}

}  // namespace

}  // namespace ocellus::command

int main(int argc, char** argv) {
  using namespace ocellus::command;
  try {
    const ExitStatus status = dispatch(argc, argv);
    if (std::fflush(stdout) != 0) throw RuntimeFailure("cannot write to the standard output");
    return status;
  } catch (const RuntimeFailure& failure) {
    report_error(failure.what());
    return failed_while_running;
  } catch (const ocellus::Error& error) {
    report_error(error.what());
    return usage_error;
  } catch (const std::bad_alloc&) {
    report_error("out of memory");
    return failed_while_running;
  } catch (const std::exception& error) {
    report_error(error.what());
    return failed_while_running;
  }
}
