#include "elements/publish/backlog_warnings.hpp"

#include <cstdio>
#include <utility>

#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

constexpr std::size_t max_warnings = 16;
constexpr std::chrono::seconds loss_report_interval{10};

}  // namespace

std::string count_text(std::size_t count) { return message("{} message{}", count, count == 1 ? "" : "s"); }

void BacklogWarnings::add(std::string text) {
  if (warnings_.size() == max_warnings) warnings_.erase(warnings_.begin());
  warnings_.push_back(std::move(text));
}

std::vector<std::string> BacklogWarnings::take(bool all) {
  const std::string disk_error = saver_ ? saver_->error() : "";
  if (std::exchange(is_disk_failing_, !disk_error.empty()) != !disk_error.empty()) {
    add(is_disk_failing_
            ? message("{}: {}; keeping the backlog in memory until it can be saved", destination_, disk_error)
            : message("{}: the backlog is being saved again", destination_));
  }
  const Backlog::Clock::time_point now = Backlog::Clock::now();
  if (all || !last_loss_report_ || now > *last_loss_report_ + loss_report_interval) {
    if (const Backlog::Losses losses = backlog_.take_losses(); losses.count > 0) {
      last_loss_report_ = now;
      add(message("{}: lost {} ({} in all): {}", destination_,
                  count_text(static_cast<std::size_t>(losses.count)), backlog_.stats().lost.load(),
                  losses.last_cause));
    }
  }
  return std::exchange(warnings_, {});
}

void BacklogWarnings::print_last_losses() {
  const std::size_t lost = backlog_.unsaved_count() + static_cast<std::size_t>(backlog_.take_losses().count);
  if (lost > 0)
    std::fputs(message("ocellus: {}: lost {} on closing\n", destination_, count_text(lost)).c_str(), stderr);
}

}  // namespace ocellus
