#include "elements/publish/saved_messages.hpp"

#include <glib.h>

#include <cerrno>
#include <utility>
#include <vector>

#include "runtime/core/check.hpp"

namespace ocellus {

SavedMessages::SavedMessages(std::shared_ptr<Database> database, const std::filesystem::path& folder,
                             std::string destination)
    : database_(std::move(database)),
      destination_(std::move(destination)),
      queue_file_(std::make_shared<const QueueFile>(folder)) {}

void SavedMessages::adopt(const std::optional<std::string>& stream, const OnFound& on_found) {
  std::map<std::int64_t, std::string> queues;
  const auto note = [&](const Database::Row& row) { queues[row.integer(0)] = row.text(1); };
  if (stream) {
    database_->query("SELECT id, stream FROM queues WHERE destination = ? AND stream = ?",
                     {destination_, *stream}, note);
  } else {
    database_->query("SELECT id, stream FROM queues WHERE destination = ?", {destination_}, note);
  }
  for (const auto& [queue, name] : queues) {
    if (!locked_.contains(queue) && queue_file_->set_lock(queue, true)) adopt_queue(queue, name, on_found);
  }
}

void SavedMessages::adopt_queue(std::int64_t queue, const std::string& stream, const OnFound& on_found) {
  locked_.insert(queue);
  const std::int64_t last_delivered = queue_file_->last_delivered(queue);
  const auto report = [&](const Database::Row& row) {
    Message entry{
        .stream = stream, .output = row.text(1), .has_event = row.integer(2) != 0, .row = row.integer(0)};
    if (entry.row <= last_delivered) entry.status = Message::Status::delivered;
    on_found(entry, static_cast<std::size_t>(row.integer(3)));
  };
  database_->query("SELECT id, output, has_event, bytes FROM messages WHERE queue = ?", {queue}, report);
}

void SavedMessages::create_queues(std::span<const Message> messages) {
  std::map<std::string, std::int64_t> created;
  for (const Message& entry : messages) {
    if (!own_queues_.contains(entry.stream)) created.try_emplace(entry.stream);
  }
  if (created.empty()) return;
  try {
    // Each queue is locked before any other process can see it.
    database_->transaction([&] {
      for (auto& [stream, queue] : created) {
        const std::int64_t id = database_->insert("INSERT INTO queues (destination, stream) VALUES (?, ?)",
                                                  {destination_, stream});
        check(queue_file_->set_lock(id, true), "{}: another process has a new queue's lock",
              queue_file_->path().string());
        queue = id;
        // The file may have a mark from a database that has been deleted.
        if (!queue_file_->mark_delivered(id, 0))
          fail_as(ErrorKind::write, "{}: cannot be written: {}", queue_file_->path().native(),
                  g_strerror(errno));
      }
    });
  } catch (const Error&) {
    for (const auto& [stream, queue] : created) queue_file_->set_lock(queue, false);
    throw;
  }
  for (const auto& [stream, queue] : created) locked_.insert(queue);
  own_queues_.merge(created);
}

void SavedMessages::insert(std::span<Message> messages) {
  create_queues(messages);
  database_->transaction([&] {
    for (Message& entry : messages) {
      entry.row = database_->insert(
          "INSERT INTO messages (queue, output, has_event, bytes, capture_time, topic, text, picture) "
          "VALUES (?, ?, ?, ?, ?, ?, ?, CAST(? AS BLOB))",
          {own_queues_.at(entry.stream), entry.output, std::int64_t{entry.has_event},
           static_cast<std::int64_t>(entry.bytes()), entry.capture_time, entry.topic, entry.text,
           entry.picture});
    }
  });
}

void SavedMessages::load(Message& entry) {
  bool is_found = false;
  const auto fill = [&](const Database::Row& row) {
    entry.capture_time = row.integer(0);
    entry.topic = row.text(1);
    entry.text = row.text(2);
    entry.queue = row.integer(3);
    entry.picture = row.text(4);
    is_found = true;
  };
  database_->query("SELECT capture_time, topic, text, queue, picture FROM messages WHERE id = ?", {entry.row},
                   fill);
  check(is_found, "{}: a message is missing from the database", queue_file_->path().parent_path().string());
}

void SavedMessages::erase(std::span<const std::int64_t> rows) {
  database_->transaction([&] {
    for (const std::int64_t row : rows) database_->query("DELETE FROM messages WHERE id = ?", {row});
  });
}

void SavedMessages::tidy() {
  if (locked_.empty()) return;
  std::set<std::int64_t> removed;
  database_->transaction([&] {
    for (const std::int64_t queue : locked_) {
      database_->query(
          "DELETE FROM queues WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM messages WHERE queue = ?1) "
          "RETURNING id",
          {queue}, [&](const Database::Row& row) { removed.insert(row.integer(0)); });
    }
    database_->execute("PRAGMA incremental_vacuum");
  });
  std::erase_if(own_queues_, [&](const auto& own) { return removed.contains(own.second); });
  for (const std::int64_t queue : removed) {
    locked_.erase(queue);
    queue_file_->set_lock(queue, false);
  }
}

}  // namespace ocellus
