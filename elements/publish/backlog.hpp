// The messages that one broker or file has not taken yet: their order, and each output's size limit. An
// output is a group of publishers that share one limit, such as those with the same topic.
#pragma once

#include <chrono>
#include <deque>
#include <limits>
#include <map>
#include <mutex>
#include <vector>

#include "elements/publish/message.hpp"
#include "elements/support/delivery/broker_stats.hpp"

namespace ocellus {

/// The backlog holds a message's contents only until BacklogSaver has put them on disk. Any thread may use
/// it.
class Backlog {
 public:
  using Clock = std::chrono::steady_clock;
  static constexpr std::int64_t newest = std::numeric_limits<std::int64_t>::max();

  /// What has been lost since the last call of take_losses().
  struct Losses {
    std::int64_t count = 0;
    std::string last_cause;
  };

  explicit Backlog(BrokerStats& stats) : stats_(stats) {}
  /// Counts the messages that are not on disk as lost.
  ~Backlog();
  Backlog(const Backlog&) = delete;
  Backlog& operator=(const Backlog&) = delete;

  /// Sets the size limit. Beyond it, the output loses its oldest messages without an event, and only then
  /// those with one.
  void set_capacity(const std::string& output, std::size_t bytes);
  /// Whether the message can be added without a loss.
  bool has_room_for(const Message& entry) const;
  /// Returns the message's number.
  std::int64_t add(Message entry);
  /// How many messages up to this number are waiting or in flight.
  std::size_t count(std::int64_t up_to = newest) const;
  std::size_t unsaved_count() const;
  const BrokerStats& stats() const { return stats_; }

  /// Returns the oldest messages, which are in flight until settle() or lose() is called for each. Those with
  /// a `row` are in the database, and come without their contents.
  std::vector<Message> take(std::size_t max_messages, std::size_t max_bytes);
  /// Removes a message that was delivered, and puts any other back in its place in the queue.
  void settle(const Message& entry);
  void lose(const Message& entry, std::string cause);

  Losses take_losses();
  /// How many of a stream's messages to an output have been lost since the last call.
  std::int64_t take_lost_count(const std::string& output, const std::string& stream);

  // The rest is for BacklogSaver.

  /// Copies of the oldest messages that are only in memory, and have been since before `time`.
  std::vector<Message> unsaved(Clock::time_point time, std::size_t max_bytes) const;
  /// Records the message's `row`, and frees its contents.
  void mark_saved(const Message& entry);
  /// Adds a message that is on disk, with its `number` and `row` but without its contents. Call
  /// finish_adding_saved() after the last.
  void add_saved(const Message& entry, std::size_t bytes);
  void finish_adding_saved();
  /// Returns the saved messages without their contents.
  std::vector<Message> saved() const;
  /// Keeps the contents in memory again, because the disk no longer does.
  void mark_unsaved(Message entry);
  /// Brings the `row` of a message in flight up to date, and fills in its contents if they are in memory.
  void refresh(Message& entry);
  /// Returns the rows of the messages that have been delivered or lost since the last call.
  std::vector<std::int64_t> take_obsolete_rows();

 private:
  struct StreamCounts {
    std::int64_t waiting = 0;
    std::int64_t lost = 0;
  };
  using Streams = std::map<std::string, StreamCounts>;

  struct Entry {
    std::int64_t number = 0;
    std::int64_t row = 0;
    Streams::iterator stream;
    std::uint32_t bytes = 0;
    bool is_in_flight = false;
  };
  /// Sorted by number.
  using Entries = std::deque<Entry>;

  /// One output's messages: `plain` has those without an event, and `events` those with one.
  struct OutputPart {
    Entries plain;
    Entries events;
    Streams streams;
    /// Messages in flight do not count.
    std::size_t bytes = 0;
    std::size_t capacity = std::numeric_limits<std::size_t>::max();

    Entries& entries(bool has_event) { return has_event ? events : plain; }
  };

  struct Unsaved {
    Message message;
    Clock::time_point since;
  };

  /// Where a message is. It may no longer be anywhere.
  struct Place {
    OutputPart& part;
    Entries& entries;
    Entries::iterator entry;

    bool exists() const { return entry != entries.end(); }
  };

  Place find_locked(const Message& entry);
  Entry make_counted_entry_locked(const Message& entry, std::size_t bytes);
  Message message_locked(const std::string& output, bool has_event, const Entry& entry) const;
  void trim_locked(OutputPart& part);
  void lose_locked(const Place& place, std::string cause);
  void remove_locked(const Place& place);

  BrokerStats& stats_;
  mutable std::mutex mutex_;
  std::map<std::string, OutputPart> outputs_;
  std::map<std::int64_t, Unsaved> unsaved_;
  /// Saved messages that have been added, but not yet sorted in, by output and by `has_event`.
  std::map<std::pair<std::string, bool>, std::vector<Entry>> arriving_;
  std::vector<std::int64_t> obsolete_rows_;
  std::int64_t last_number_ = 0;
  Losses losses_;
};

}  // namespace ocellus
