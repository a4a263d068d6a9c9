#pragma once

#include <memory>
#include <string>

namespace ocellus::command {

/// Writes text to stderr from a thread of its own, so that a reader that has stalled holds up no camera. Text
/// that does not fit is dropped, and a later line says how much. Thread-safe.
class MessageQueue {
 public:
  MessageQueue();
  /// Waits until everything is written. After SIGINT or SIGTERM, it waits only while stderr is being read.
  ~MessageQueue();
  MessageQueue(const MessageQueue&) = delete;
  MessageQueue& operator=(const MessageQueue&) = delete;

  void push(const std::string& text);
  bool is_empty() const;

 private:
  /// Shared with the thread, which may stay blocked until the process ends.
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace ocellus::command
