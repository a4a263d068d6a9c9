#include "elements/store/store_file.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <utility>

#include "elements/support/delivery/damage.hpp"
#include "elements/support/store/event_row.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

/// Each sync costs flash storage several writes, so they are spaced.
constexpr std::chrono::seconds sync_interval{10};

}  // namespace

void StoreFile::use(const std::function<void(Database&)>& work) {
  if (damaged_version_ == version_of(path_)) fail_as(ErrorKind::write, "{}", damage_);
  damaged_version_.reset();
  try {
    close_if_moved();
    if (!database_) open();
    database_->expect_header();
    if (!is_log_limited_) {
      // A checkpoint starts after the commit that passes its limit, so it gets half of the room.
      database_->execute(message("PRAGMA journal_size_limit = {}; PRAGMA wal_autocheckpoint = {}", log_size_,
                                 log_size_ / 2 / 4096));
      is_log_limited_ = true;
    }
    work(*database_);
  } catch (const Error& error) {
    if (Database::failure_of(error) != Database::Failure::damaged) throw;
    if (database_) database_->leave_unchanged_on_closing();
    database_.reset();
    damaged_version_ = version_of(path_);
    damage_ = message("{}: {}", error.what(), damaged_store_advice);
    fail_as(ErrorKind::write, "{}", damage_);
  }
}

void StoreFile::write(const std::function<void(Database&)>& work) {
  use([&](Database& database) { database.transaction([&] { work(database); }); });
  if (!first_unsynced_write_) first_unsynced_write_ = Clock::now();
}

void StoreFile::sync_if_due() {
  if (!first_unsynced_write_ || Clock::now() < *first_unsynced_write_ + sync_interval) return;
  first_unsynced_write_.reset();
  use([](Database& database) { database.execute("PRAGMA wal_checkpoint(PASSIVE)"); });
}

void StoreFile::make_sync_due() { first_unsynced_write_ = Clock::now() - sync_interval; }

void StoreFile::limit_log(std::int64_t size) {
  if (std::exchange(log_size_, size) != size) is_log_limited_ = false;
}

bool StoreFile::take_was_deleted() { return std::exchange(was_deleted_, false); }

StoreFile::Version StoreFile::version_of(const std::filesystem::path& file) {
  struct stat status{};
  if (stat(file.c_str(), &status) != 0) return {};
  return {status.st_ino, status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
}

std::array<ino_t, 3> StoreFile::inodes() const {
  std::array<ino_t, 3> found{};
  std::ranges::transform(files_, found.begin(),
                         [](const auto& file) { return std::get<0>(version_of(file)); });
  return found;
}

void StoreFile::close_if_moved() {
  if (!database_ || inodes() == inodes_) return;
  was_deleted_ |= inodes()[0] != inodes_[0];
  const std::unique_ptr<Database> old = std::move(database_);
  old->leave_unchanged_on_closing();
  try {
    // A store that was renamed, or whose log was deleted, gets its last events from the open log.
    old->expect_header();
    old->execute("PRAGMA wal_checkpoint(TRUNCATE)");
  } catch (const Error&) {
    // What is wrong with the old file says nothing of the one that has its name now.
    return;
  }
}

void StoreFile::open() {
  database_ = open_store_to_write(path_);
  database_->execute("PRAGMA busy_timeout = 200");
  files_ = {path_, side_file(path_, "-wal"), side_file(path_, "-shm")};
  inodes_ = inodes();
  is_log_limited_ = false;
  ++open_count_;
}

void insert_event(Database& database, const StoredEvent& stored, std::string_view recording,
                  std::int64_t analysed) {
  // It is never destroyed, since a writer may outlive static objects.
  static const std::string* const sql = new std::string(message(
      "INSERT INTO events ({}, recording, analysed) VALUES ({}, ?, ?) ON CONFLICT (event_id) DO NOTHING",
      event_column_names, event_parameters));
  std::vector<Database::Value> values = event_values(stored);
  values.push_back(recording.empty() ? Database::Value(std::monostate()) : recording);
  values.push_back(recording.empty() ? Database::Value(std::monostate()) : analysed);
  database.query_with(sql->c_str(), values);
}

}  // namespace ocellus
