#include "tools/command/download.hpp"

#include <optional>

#include "ocellus/models.hpp"
#include "tools/command/command.hpp"
#include "tools/command/interruption.hpp"
#include "tools/command/terminal.hpp"

namespace ocellus::command {

std::filesystem::path pull_with_progress(const std::string& model) {
  // Signals are caught only during a transfer, whose partial file must be removed.
  std::optional<Interruption> interruption;
  const auto show = [&](const std::string& file, std::int64_t done, std::int64_t total) {
    if (!interruption) interruption.emplace();
    if (Interruption::requested()) throw DownloadError(message("cannot download {}: interrupted", file));
    const auto megabytes = [](std::int64_t bytes) { return static_cast<double>(bytes) / 1e6; };
    show_progress(message("downloading {}: {:.1f}{} MB", file, megabytes(done),
                          total > 0 ? message(" of {:.1f}", megabytes(total)) : ""));
  };
  try {
    std::filesystem::path file = pull_model(model, show);
    if (interruption) show_progress("");
    return file;
  } catch (const DownloadError& error) {
    show_progress("");
    throw RuntimeFailure(error.what());
  }
}

void fetch_model(const std::string& model) {
  if (download_for(model)) pull_with_progress(model);
}

}  // namespace ocellus::command
