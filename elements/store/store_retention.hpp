#pragma once

#include "elements/store/store_file.hpp"
#include "elements/support/files/retention.hpp"

namespace ocellus {

/// Deletes a store's oldest events with their counts, and gives their space back to the file system. It takes
/// no turns with the files on its disk, or months of counts would go before a day of video.
class StoreRetention {
 public:
  /// Deletes so few events that no writer waits long. Returns whether more may have to go. With `is_last`,
  /// nothing is put off until a later call.
  bool step(StoreFile& file, const RetentionLimits& limits, bool is_last);

 private:
  using Clock = std::chrono::steady_clock;

  /// How many bytes the store has to give up for `min-free`.
  std::int64_t lack_of_space(const StoreFile& file, std::int64_t size, double min_free, bool is_last);

  Clock::time_point next_age_check_;
  std::optional<Clock::time_point> short_of_space_since_;
  bool has_deleted_ = false;
};

}  // namespace ocellus
