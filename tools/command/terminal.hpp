// The command's terminal output. Messages go to stderr, with any passwords masked.
#pragma once

#include <string>
#include <vector>

namespace ocellus::command {

void report(std::string_view text);
void report_error(std::string_view text);
/// Shows a status line, which the next status line or report replaces. It appears only on a terminal, and
/// empty text clears it.
void show_progress(std::string_view text);

/// While an instance exists, the functions above never wait for the reader of stderr.
class BackgroundReports {
 public:
  BackgroundReports();
  ~BackgroundReports();
  BackgroundReports(const BackgroundReports&) = delete;
  BackgroundReports& operator=(const BackgroundReports&) = delete;
};

using Table = std::vector<std::vector<std::string>>;
/// Prints the rows to stdout in aligned columns.
void print_table(const Table& rows, std::string_view indent = "");

}  // namespace ocellus::command
