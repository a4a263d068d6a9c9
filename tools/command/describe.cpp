// usage: describe man | bash TEMPLATE
//
// A build tool that fills in the template of the manual page or the bash completion from the Command data.
#include <fmt/format.h>

#include "models/support/text.hpp"
#include "models/zoo/zoo.hpp"
#include "tools/command/command.hpp"

namespace ocellus::command {
namespace {

std::string replaced(std::string text, std::string_view from, std::string_view to) {
  for (std::size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size())
    text.replace(at, from.size(), to);
  return text;
}

/// Escapes text for roff, which would otherwise print typographic hyphens that a shell does not accept.
std::string roff(const std::string& text) { return replaced(replaced(text, "\\", "\\e"), "-", "\\-"); }

std::string man_sections(const Command& command, const std::string& call) {
  std::string sections;
  for (const Command& each : command.subcommands) sections += man_sections(each, call + " " + each.name);
  if (!command.run) return sections;
  std::string positionals;
  for (const Argument& argument : command.arguments) {
    if (!argument.is_option()) positionals += " " + argument.name;
    sections += message(".TP\n\\fB{}\\fR \\fI{}\\fR\n{}.{}\n", roff(argument.name), roff(argument.value_name),
                        roff(argument.help), argument.required ? " Required." : "");
  }
  return message(".SS \"{}{}\"\n{}.\n{}", call, positionals, roff(command.summary), sections);
}

/// Generates a bash `case` arm for each command, listing its subcommands, flags, options that take a value,
/// and first positional argument.
std::string bash_cases(const Command& command, const std::string& call) {
  std::string nested;
  std::vector<std::string> subcommands;
  for (const Command& each : command.subcommands) {
    subcommands.push_back(each.name);
    nested += bash_cases(each, call + " " + each.name);
  }
  std::vector<std::string> flags{"--help"};
  std::vector<std::string> options;
  std::string first;
  for (const Argument& argument : command.arguments) {
    if (argument.is_option()) (argument.is_flag() ? flags : options).push_back(argument.name);
    if (!argument.is_option() && first.empty()) first = argument.name;
  }
  return fmt::format("    '{}') subcommands='{}' flags='{}' options='{}' first='{}' ;;\n{}", call,
                     fmt::join(subcommands, " "), fmt::join(flags, " "), fmt::join(options, " "), first,
                     nested);
}

std::string fill_in(std::string_view kind, const std::string& text) {
  const Command all = ocellus_command();
  if (kind == "man") {
    return replaced(replaced(text, "@COMMANDS@\n", man_sections(all, all.name)), "@VERSION@",
                    OCELLUS_VERSION);
  }
  std::string zoo;
  for (const ZooEntry& entry : zoo_entries()) zoo += entry.name + " ";
  return replaced(replaced(text, "    # @COMMANDS@\n", bash_cases(all, all.name)), "@ZOO@", zoo);
}

}  // namespace
}  // namespace ocellus::command

int main(int argc, char** argv) {
  if (argc != 3) return ocellus::command::usage_error;
  fmt::print("{}", ocellus::command::fill_in(argv[1], ocellus::read_text(argv[2])));
}
