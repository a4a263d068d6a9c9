// The SQLite database in the folder that the setting `state` names. It holds what has to outlast the process,
// such as undelivered messages and counts.
#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <future>
#include <mutex>
#include <optional>
#include <set>
#include <thread>

#include "elements/support/delivery/database.hpp"
#include "elements/support/delivery/space_reserve.hpp"

namespace OCELLUS_PRIVATE ocellus {

/// One thread does all of the reading and writing, so no frame waits for the disk. Several processes may
/// share a folder. Nothing is created until there is something to keep, or reserve_space() is called. It
/// never logs, because it may outlive GStreamer.
class StateStore {
 public:
  /// Edge boxes run on flash, so periodic work is done in one transaction this often.
  static constexpr std::chrono::milliseconds interval{400};

  /// Returns the process's one store for this folder.
  static std::shared_ptr<StateStore> of(const std::filesystem::path& folder);
  /// Throws if a newer version of Ocellus has written the folder's database.
  static void expect_known_schema(const std::filesystem::path& folder);

  explicit StateStore(std::filesystem::path folder);

  const std::filesystem::path& folder() const { return folder_; }
  /// Runs `task` in the store's thread, waits for it, and throws what it throws.
  void run(std::function<void()> task);
  /// Has `task` run in the store's thread, after those before it, and does not wait. It must not throw.
  void post(std::function<void()> task);
  /// The same, but it waits a moment for the task. Once that has been in vain, no caller waits until the disk
  /// has caught up, and meanwhile an owner has at most one task in the queue.
  void post_and_wait_briefly(const void* owner, std::function<void()> task);
  /// Runs `task` in the store's thread at every interval, until stop_repeating() returns. It must not throw.
  void repeat(const void* owner, std::function<void()> task);
  void stop_repeating(const void* owner);
  /// Has the database created, with its SpaceReserve, for an output that needs it only once it fails. By then
  /// the disk may be full. It does not wait.
  void reserve_space();

  /// These two are for tasks only. The first returns null if there is no database. If the file has been
  /// deleted, they no longer return the same connection, but whoever holds that can still read it.
  std::shared_ptr<Database> existing_database();
  std::shared_ptr<Database> database();
  /// For tasks only: how many bytes may be written of what matters less than events and counts.
  std::int64_t spare_bytes() const { return reserve_ ? reserve_->spare_bytes() : 0; }

 private:
  void open();
  void keep_reserve() noexcept;
  void work(const std::stop_token& stop);

  const std::filesystem::path folder_;
  /// Only the store's thread uses these four.
  std::shared_ptr<Database> database_;
  std::optional<SpaceReserve> reserve_;
  bool must_exist_ = false;
  std::map<const void*, std::function<void()>> repeated_;

  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<std::packaged_task<void()>> tasks_;
  bool is_late_ = false;
  /// The owners that have added one of `tasks_` while the thread was late.
  std::set<const void*> late_owners_;
  std::jthread thread_;
};

}  // namespace ocellus
