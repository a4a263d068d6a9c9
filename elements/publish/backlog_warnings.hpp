#pragma once

#include <optional>
#include <string>
#include <vector>

#include "elements/publish/backlog_saver.hpp"

namespace ocellus {

/// "1 message" or "2 messages".
std::string count_text(std::size_t count);

/// Collects the warnings about one destination until an element posts them. It does no locking of its own.
class BacklogWarnings {
 public:
  /// `saver` is empty if there is no state folder.
  BacklogWarnings(std::string destination, Backlog& backlog, const std::optional<BacklogSaver>& saver)
      : destination_(std::move(destination)), backlog_(backlog), saver_(saver) {}

  /// The text has to name the destination.
  void add(std::string text);
  /// Returns the warnings since the last call, with those about the state folder and about lost messages.
  /// Losses are reported at most every ten seconds, unless `all` is set.
  std::vector<std::string> take(bool all);
  /// Writes the losses that no element is left to report to the standard error.
  void print_last_losses();

 private:
  const std::string destination_;
  Backlog& backlog_;
  const std::optional<BacklogSaver>& saver_;
  std::vector<std::string> warnings_;
  bool is_disk_failing_ = false;
  std::optional<Backlog::Clock::time_point> last_loss_report_;
};

}  // namespace ocellus
