#pragma once

#include <cstdint>
#include <string>

namespace ocellus {

/// One frame's results on their way to a broker, or to a file that has not taken them at once.
struct Message {
  enum class Status : std::uint8_t {
    waiting,
    delivered,
    /// The broker is over a quota or busy, and will take the message later.
    throttled,
    /// The broker refused it without saying whether the cause is temporary.
    failed,
    /// The broker will never take this message.
    rejected,
    /// The broker takes no message with this topic.
    topic_rejected,
  };

  std::string topic;
  std::string stream;
  std::string text;
  /// Names the output that sent it. Each output's messages have their own size limit in the backlog.
  std::string output;
  bool has_event = false;
  /// In nanoseconds since the Unix epoch, or 0 if it is not known.
  std::int64_t capture_time = 0;
  /// A JPEG of the frame, for a webhook that takes pictures.
  std::string picture;

  Status status = Status::waiting;
  /// The reason that the broker gave for not taking it.
  std::string rejection;
  /// Its place in the order of delivery: from 1 for this process's messages, and negative for older ones.
  std::int64_t number = 0;
  /// Its id in the state database, or 0 while it is only in memory.
  std::int64_t row = 0;
  /// The id of its queue in the database. It is known once its contents have been loaded from there.
  std::int64_t queue = 0;

  /// How many bytes it counts towards its output's size limit.
  std::size_t bytes() const {
    constexpr std::size_t bookkeeping = 100;
    return bookkeeping + topic.size() + output.size() + text.size() + picture.size();
  }
};

}  // namespace ocellus
