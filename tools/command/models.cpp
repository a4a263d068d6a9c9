// `ocellus models list` and `ocellus models pull`.
#include "tools/command/command.hpp"
#include "tools/command/download.hpp"
#include "tools/command/terminal.hpp"

namespace ocellus::command {
namespace {

std::string availability(const ZooEntry& entry) {
  if (!entry.download) return "built in";
  try {
    return locate(*entry.download) ? "present" : "not pulled";
  } catch (const Error& error) {
    report_error(error.what());
    return "damaged";
  }
}

ExitStatus list() {
  Table table{{"NAME", "STATE", "LICENCE", "GOOD FOR"}};
  for (const ZooEntry& entry : zoo_entries()) {
    table.push_back({entry.name, availability(entry), entry.license, entry.description});
  }
  print_table(table);
  return success;
}

ExitStatus pull(const std::string& name) {
  if (const std::filesystem::path file = pull_with_progress(name); !file.empty()) {
    fmt::print("{}\n", file.string());
  } else {
    report(message("{} is built in", name));
  }
  return success;
}

}  // namespace

Command models_command() {
  const auto name = std::make_shared<std::string>();
  return {
      .name = "models",
      .summary = "List or download the models of the zoo",
      .subcommands = {
          {.name = "list", .summary = "List the zoo", .run = list},
          {.name = "pull",
           .summary = "Download a model unless it is present, and print its path",
           .arguments = {{"NAME", name.get(), "", "A zoo model's name, or a model card with a download URL"}},
           .run = [name] { return pull(*name); }}}};
}

}  // namespace ocellus::command
