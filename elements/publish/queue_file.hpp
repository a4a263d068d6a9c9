// The file beside the state database that has a lock and a mark for each row of the table `queues` (see
// saved_messages.hpp). The mark is the row id of the queue's last delivered message.
#pragma once

#include <cstdint>
#include <filesystem>

namespace ocellus {

/// The kernel releases a lock however the process ends. A mark is set with one system call, so unlike a
/// transaction it can follow every line that is written. Any thread may use it.
class QueueFile {
 public:
  explicit QueueFile(const std::filesystem::path& folder);
  ~QueueFile();
  QueueFile(const QueueFile&) = delete;
  QueueFile& operator=(const QueueFile&) = delete;

  const std::filesystem::path& path() const { return path_; }
  /// Returns false if another holder has the lock.
  bool set_lock(std::int64_t queue, bool is_locked) const;
  /// Records that the queue's messages up to this row have been delivered. Returns false, and sets errno, if
  /// the disk fails.
  bool mark_delivered(std::int64_t queue, std::int64_t row) const;
  std::int64_t last_delivered(std::int64_t queue) const;

 private:
  const std::filesystem::path path_;
  const int descriptor_;
};

}  // namespace ocellus
