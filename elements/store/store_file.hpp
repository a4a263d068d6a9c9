#pragma once

#include <sys/types.h>

#include <array>
#include <chrono>
#include <tuple>

#include "elements/support/store/schema.hpp"

namespace ocellus {

/// The connection that writes a store. It notices when the file is deleted, replaced or damaged, and it never
/// writes to one that it has found damaged. Only one thread at a time may use it.
class StoreFile {
 public:
  static constexpr std::int64_t default_log_size = 4 << 20;

  explicit StoreFile(std::filesystem::path path) : path_(std::move(path)) {}

  const std::filesystem::path& path() const { return path_; }
  /// Opens the file if need be, and runs `work`. It waits only a moment for another process's lock.
  void use(const std::function<void(Database&)>& work);
  /// The same, in one transaction.
  void write(const std::function<void(Database&)>& work);
  /// Makes the commits so far outlast a power cut, unless that has been done lately.
  void sync_if_due();
  void make_sync_due();
  /// Bounds the write-ahead log, in bytes.
  void limit_log(std::int64_t size);
  /// It rises whenever the file is opened, which may then be a new one.
  int open_count() const { return open_count_; }
  /// Whether a new store has taken the place of a deleted one since the last call.
  bool take_was_deleted();

 private:
  using Clock = std::chrono::steady_clock;
  /// A file's inode, size and time of modification.
  using Version = std::tuple<ino_t, off_t, time_t, long>;

  static Version version_of(const std::filesystem::path& file);
  std::array<ino_t, 3> inodes() const;
  void close_if_moved();
  void open();

  const std::filesystem::path path_;
  std::unique_ptr<Database> database_;
  /// The database and SQLite's two files beside it, and their inodes when they were opened.
  std::array<std::filesystem::path, 3> files_;
  std::array<ino_t, 3> inodes_{};
  int open_count_ = 0;
  bool was_deleted_ = false;
  std::optional<Version> damaged_version_;
  std::string damage_;
  std::int64_t log_size_ = default_log_size;
  bool is_log_limited_ = false;
  std::optional<Clock::time_point> first_unsynced_write_;
};

/// Does nothing if the store has an event with that id. `recording` is empty for a live source.
void insert_event(Database& database, const StoredEvent& stored, std::string_view recording = {},
                  std::int64_t analysed = 0);

}  // namespace ocellus
