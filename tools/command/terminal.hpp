// What the command shows to people. Messages go to stderr, and never with a password in them.
#pragma once

#include <string>
#include <vector>

namespace ocellus::command {

void report(std::string_view text);
void report_error(std::string_view text);
/// One line that the next one, or the next report, replaces. Shown only on a terminal; empty clears it.
void show_progress(std::string_view text);

using Table = std::vector<std::vector<std::string>>;
/// In aligned columns, to stdout.
void print_table(const Table& rows, std::string_view indent = "");

}  // namespace ocellus::command
