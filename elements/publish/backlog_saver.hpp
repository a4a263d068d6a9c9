// Keeps a Backlog in an SQLite database in the folder that the `state` property names (the "state folder"),
// so that it outlasts the process.
#pragma once

#include <mutex>
#include <set>

#include "elements/publish/backlog.hpp"
#include "elements/publish/saved_messages.hpp"
#include "elements/support/delivery/state_store.hpp"

namespace ocellus {

/// A message is written only if it is still undelivered after a moment, so a destination that works costs the
/// disk no writes. While the disk fails, messages stay in memory and error() says why. Any thread may use it,
/// and no function throws.
class BacklogSaver {
 public:
  /// Cameras and shards (processes that each run some of a pipeline's cameras) have this long to start and
  /// claim their own saved messages.
  static constexpr std::chrono::seconds claim_time{10};

  /// `destination` names the broker or the file, in the same way in every run.
  BacklogSaver(Backlog& backlog, const std::filesystem::path& folder, std::string destination);
  /// Saves whatever is left, and releases it to other processes.
  ~BacklogSaver();
  BacklogSaver(const BacklogSaver&) = delete;
  BacklogSaver& operator=(const BacklogSaver&) = delete;

  /// Requests, without waiting, that the messages which earlier processes saved of this stream be adopted,
  /// that is, added to the backlog. Shards that share a folder each take their own streams, which keeps every
  /// stream in order. Without a stream, it requests those that no process has claimed.
  void claim(const std::optional<std::string>& stream);
  bool has_claims() const;
  /// Starts to save every message, and waits only a moment for the disk.
  void save_promptly();
  /// Carries out the pending claim() requests. This and the functions up to load_and_hold() wait for the
  /// disk.
  void adopt_claimed();
  /// Adopts the saved messages that no process has claimed, such as those of a camera that has been renamed.
  void adopt_abandoned();
  void save_all();
  /// Fills in the contents of the saved messages in a batch. One that cannot be read is marked as rejected.
  void load(std::span<Message> batch);
  /// The same for a batch that must not be delivered twice. Its messages that are only in memory are not
  /// saved before release(), and the caller marks each saved one in the returned file once it is delivered.
  std::shared_ptr<const QueueFile> load_and_hold(std::span<Message> batch);
  void release() { is_held_ = false; }

  /// Empty while the disk works.
  std::string error() const;

 private:
  using Clock = Backlog::Clock;

  /// The functions below run in the store's thread.
  void attempt(const std::function<void()>& work);
  void open(bool create);
  void leave_deleted_database();
  void adopt(const std::optional<std::string>& stream);
  void adopt_claims();
  void save(Clock::time_point up_to);
  void leave_room_for_events(std::vector<Message>& batch) const;
  void erase_obsolete();
  void load_one(Message& entry);

  Backlog& backlog_;
  const std::string destination_;
  const std::shared_ptr<StateStore> store_;

  /// Only the store's thread uses these.
  std::optional<SavedMessages> saved_;
  std::vector<std::int64_t> obsolete_rows_;
  /// Added to an adopted message's row to give its number, which puts it before all of this process's own.
  std::int64_t adopted_offset_ = -(std::int64_t{1} << 62U);

  /// True while saving is paused, between load_and_hold() and release().
  std::atomic<bool> is_held_ = false;
  mutable std::mutex mutex_;
  std::set<std::optional<std::string>> claims_;
  std::string error_;
};

}  // namespace ocellus
