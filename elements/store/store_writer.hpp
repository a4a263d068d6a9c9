#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <set>
#include <thread>

#include "elements/store/saved_events.hpp"
#include "elements/store/store_retention.hpp"

namespace ocellus {

/// Writes one store for all of a process's sources. Its thread commits the events of live sources, keeps them
/// while the store fails, and applies the retention. Thread-safe.
class StoreWriter {
 public:
  struct Status {
    /// Why events cannot be written; empty if they can.
    std::string error;
    std::vector<std::string> warnings;
    /// The stream's events that have been dropped since the last call.
    std::int64_t lost = 0;
  };

  static std::shared_ptr<StoreWriter> of(const std::filesystem::path& path);

  explicit StoreWriter(const std::filesystem::path& path);
  ~StoreWriter();
  StoreWriter(const StoreWriter&) = delete;
  StoreWriter& operator=(const StoreWriter&) = delete;

  /// Call this at a source's first frame: the file is not touched before. `camera` is a live source's name.
  void start(const std::string& timezone, const RetentionLimits& limits,
             const std::optional<std::string>& camera);

  /// For a live source, before start(). Events that have to wait are saved in this folder, and those that an
  /// earlier run saved there are stored.
  void use_state_folder(const std::filesystem::path& folder);
  /// For a live source. It waits a moment for the commit, unless earlier events are still waiting. Without a
  /// commit, it waits a moment for the state folder.
  void post(std::vector<StoredEvent> events);
  /// For the end of a live source. If some of its events are still not stored after a few seconds, it says
  /// what becomes of them. A successor would be held up, so with one it waits no longer than post() does.
  std::string drain(const std::string& stream, bool has_successor);
  Status take_status(const std::string& stream);

  /// For a recording. Commits in the caller's thread, and waits out a lock unless `gives_up` says otherwise.
  void write(const std::function<void(Database&)>& work, const std::function<bool()>& gives_up);
  /// For the end of a recording, after which the process may exit.
  void finish_retention(const std::function<bool()>& gives_up);

 private:
  using Clock = std::chrono::steady_clock;

  void work(const std::stop_token& stop);
  void save_waiting_locked();
  void sync_state_folders();
  void adopt_loaded();
  /// These three need `file_mutex_`.
  void describe_site();
  void commit_waiting();
  bool delete_some(bool is_last);
  void note_failure(const std::exception& error);
  void note_success();
  void when_unlocked(const std::function<void()>& work, const std::function<bool()>& gives_up);

  /// It guards the next four members, and is locked before `mutex_`.
  std::mutex file_mutex_;
  StoreFile file_;
  StoreRetention retention_;
  /// The file's open_count() when it was last given the time zone and the cameras.
  int described_open_count_ = -1;
  std::optional<Clock::time_point> locked_since_;

  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::string timezone_;
  RetentionLimits limits_;
  std::set<std::string> cameras_;
  bool has_new_settings_ = false;
  /// Events stay here while they are being committed, and the first `committing_` are.
  std::deque<StoredEvent> waiting_;
  std::size_t committing_ = 0;
  /// The first this many have been given to `saved_`, or have come from there.
  std::size_t saved_count_ = 0;
  /// By the state folder, of which there is usually one. None is ever removed.
  std::map<std::filesystem::path, SavedEvents> saved_;
  /// How many events have left `waiting_`.
  std::size_t settled_ = 0;
  bool is_behind_ = false;
  std::string error_;
  std::vector<std::string> warnings_;
  std::map<std::string, std::int64_t> lost_;
  std::jthread thread_;
};

}  // namespace ocellus
