// One destination's messages in the state database.
//
// Each row of `messages` belongs to a row of `queues`, which stands for one stream in one process. Only the
// holder of a queue's lock touches its messages, so processes can share a folder.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <span>

#include "elements/publish/message.hpp"
#include "elements/publish/queue_file.hpp"
#include "elements/support/delivery/database.hpp"

namespace ocellus {

/// Only the state store's thread may use it. Each function throws if the database fails.
class SavedMessages {
 public:
  using OnFound = std::function<void(Message& without_contents, std::size_t bytes)>;

  SavedMessages(std::shared_ptr<Database> database, const std::filesystem::path& folder,
                std::string destination);

  const Database& database() const { return *database_; }
  const std::shared_ptr<const QueueFile>& queue_file() const { return queue_file_; }
  /// Takes over the queues that no process holds: those of one stream, or else all. A message that was
  /// delivered but not yet erased is found with that status.
  void adopt(const std::optional<std::string>& stream, const OnFound& on_found);
  /// Writes all of the messages or none, and sets each one's `row`.
  void insert(std::span<Message> messages);
  /// Fills in the contents of the message in this `row`.
  void load(Message& entry);
  void erase(std::span<const std::int64_t> rows);
  /// Removes the queues that are empty, and gives their space back to the file system.
  void tidy();

 private:
  void adopt_queue(std::int64_t queue, const std::string& stream, const OnFound& on_found);
  void create_queues(std::span<const Message> messages);

  const std::shared_ptr<Database> database_;
  const std::string destination_;
  const std::shared_ptr<const QueueFile> queue_file_;
  std::set<std::int64_t> locked_;
  /// The queue that each stream's new messages go to.
  std::map<std::string, std::int64_t> own_queues_;
};

}  // namespace ocellus
