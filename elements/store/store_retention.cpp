#include "elements/store/store_retention.hpp"

#include <glib.h>

#include <algorithm>
#include <cmath>
#include <utility>

namespace ocellus {
namespace {

constexpr std::int64_t max_events_in_a_step = 500;
/// More than most events take with their indexes, so that a step rather deletes too few.
constexpr std::int64_t event_bytes = 400;
constexpr std::int64_t shared_memory_bytes = 32 << 10;
/// `min-free` leaves this much of a store, since deleting the latest events would gain next to nothing.
constexpr std::int64_t spared_bytes = 1'000'000;
/// Deleting one video may free more than the whole store, so the retention of files gets this long to act.
constexpr std::chrono::seconds patience_for_space{5};

std::int64_t size_on_disk(const std::filesystem::path& file) {
  std::error_code error;
  const std::uintmax_t size = file_size(file, error);
  return error ? 0 : static_cast<std::int64_t>(size);
}

/// Deletes up to `limit` of the oldest events that were stored before `time`.
void delete_oldest(Database& database, std::int64_t time, std::int64_t limit) {
  database.query(
      "DELETE FROM events WHERE rowid IN (SELECT rowid FROM events WHERE coalesce(analysed, time) < ? "
      "ORDER BY coalesce(analysed, time) LIMIT ?)",
      {time, limit});
  database.execute(
      "DELETE FROM recordings WHERE analysed < coalesce((SELECT min(coalesce(analysed, time)) FROM events), "
      "analysed + 1); PRAGMA incremental_vacuum");
}

}  // namespace

bool StoreRetention::step(StoreFile& file, const RetentionLimits& limits, bool is_last) {
  const std::int64_t max_size = std::llround(limits.max_size);
  const std::int64_t log_size =
      max_size > 0 ? std::min(max_size / 4, StoreFile::default_log_size) : StoreFile::default_log_size;
  file.limit_log(log_size);
  if (!limits.any()) return false;

  std::int64_t size = 0;
  std::optional<std::int64_t> oldest;
  file.use([&](Database& database) {
    size = database.integer("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size")
               .value_or(0);
    oldest = database.integer("SELECT min(coalesce(analysed, time)) FROM events");
  });
  const std::int64_t excess = std::max(max_size > 0 ? size + log_size + shared_memory_bytes - max_size : 0,
                                       lack_of_space(file, size, limits.min_free, is_last));
  const std::int64_t expiry = (g_get_real_time() / 1000) - std::llround(limits.keep * 1000);
  const bool checks_age = limits.keep > 0 && (is_last || Clock::now() >= next_age_check_);
  const bool has_expired = checks_age && oldest && *oldest < expiry;
  if (has_expired || (oldest && excess > 0)) {
    // One more percent goes, so that a store at its limit does not delete with every write.
    const std::int64_t surplus = std::min(((excess + (size / 100)) / event_bytes) + 1, max_events_in_a_step);
    file.write([&](Database& database) {
      delete_oldest(database, has_expired ? expiry : G_MAXINT64,
                    has_expired ? max_events_in_a_step : surplus);
    });
    return has_deleted_ = true;
  }
  if (checks_age)
    next_age_check_ =
        Clock::now() + std::chrono::milliseconds(std::llround(std::min(limits.keep * 100, 60e3)));
  // The file shrinks only at a checkpoint.
  if (std::exchange(has_deleted_, false))
    file.use([](Database& database) { database.execute("PRAGMA wal_checkpoint(TRUNCATE)"); });
  return false;
}

std::int64_t StoreRetention::lack_of_space(const StoreFile& file, std::int64_t size, double min_free,
                                           bool is_last) {
  if (min_free <= 0) return 0;
  std::error_code error;
  const std::filesystem::space_info space = std::filesystem::space(file.path(), error);
  // What a checkpoint will give back counts as free, or a reader that delays it would cost more events.
  const std::int64_t pending =
      size_on_disk(file.path()) + size_on_disk(side_file(file.path(), "-wal")) - size;
  const std::int64_t lack = std::llround(min_free) - static_cast<std::int64_t>(space.available) - pending;
  if (error || lack <= 0) {
    short_of_space_since_.reset();
    return 0;
  }
  if (!short_of_space_since_) short_of_space_since_ = Clock::now();
  const bool has_waited = is_last || Clock::now() >= *short_of_space_since_ + patience_for_space;
  return has_waited ? std::min(lack, size - spared_bytes) : 0;
}

}  // namespace ocellus
