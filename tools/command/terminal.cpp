#include "tools/command/terminal.hpp"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <mutex>
#include <optional>

#include "elements/support/passwords.hpp"
#include "models/support/text.hpp"
#include "tools/command/message_queue.hpp"

namespace ocellus::command {
namespace {

/// Guards stderr, because each source reports from its own thread.
std::recursive_mutex terminal_mutex;
bool progress_is_showing = false;
std::optional<MessageQueue> background_queue;

/// Unlike fmt::print, this does not throw, so the run continues if stderr has been closed.
void write_to_stderr(const std::string& text) {
  if (background_queue) return background_queue->push(text);
  std::fputs(text.c_str(), stderr);
}

/// A file's name may hold escape sequences, which a terminal would obey.
std::string with_visible_controls(std::string_view text) {
  std::string visible;
  for (const char each : text) {
    const bool is_control =
        std::iscntrl(static_cast<unsigned char>(each)) != 0 && each != '\n' && each != '\t';
    visible += is_control ? fmt::format("\\x{:02x}", static_cast<unsigned char>(each)) : std::string(1, each);
  }
  return visible;
}

std::size_t terminal_width() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace

void report(std::string_view text) {
  const std::scoped_lock lock(terminal_mutex);
  show_progress("");
  write_to_stderr(with_visible_controls(without_passwords(text)) + "\n");
}

void report_error(std::string_view text) {
  // A model card that a problem ends with is printed as it is, so that it can be copied.
  bool in_card = false;
  for (const std::string& line : split(text, '\n')) {
    const auto starts_line = [&](const char* start) { return line.starts_with(start); };
    constexpr std::array card_lines{"  ", "version: ", "model: ", "input:", "decoder:"};
    in_card = line.starts_with("# ") || (in_card && std::ranges::any_of(card_lines, starts_line));
    report(in_card ? line : "ocellus: " + line);
  }
}

void show_progress(std::string_view text) {
  const std::scoped_lock lock(terminal_mutex);
  if (isatty(STDERR_FILENO) == 0 || (text.empty() && !progress_is_showing)) return;
  if (!text.empty() && background_queue && !background_queue->is_empty()) return;
  // Truncate to the terminal's width, because a carriage return cannot erase a line that has wrapped.
  write_to_stderr(fmt::format("\r{:.{}}\x1b[K", text, terminal_width() - 1));
  progress_is_showing = !text.empty();
}

BackgroundReports::BackgroundReports() {
  const std::scoped_lock lock(terminal_mutex);
  background_queue.emplace();
}

BackgroundReports::~BackgroundReports() {
  const std::scoped_lock lock(terminal_mutex);
  background_queue.reset();
}

void print_table(const Table& rows, std::string_view indent) {
  std::vector<std::size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  for (const auto& row : rows) {
    std::string line(indent);
    for (std::size_t i = 0; i < row.size(); ++i) line += fmt::format("{:{}}", row[i], widths[i] + 2);
    fmt::print("{}\n", line.erase(line.find_last_not_of(' ') + 1));
  }
}

}  // namespace ocellus::command
