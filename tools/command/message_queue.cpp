#include "tools/command/message_queue.hpp"

#include <poll.h>
#include <unistd.h>

#include <cerrno>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>
#include <utility>

#include "runtime/core/check.hpp"
#include "tools/command/interruption.hpp"

namespace ocellus::command {
namespace {

constexpr std::size_t max_queued_bytes = std::size_t{2} << 20U;
constexpr std::chrono::seconds max_stall_at_exit{2};

/// Bypasses stdio, whose lock a blocked thread would hold while the process exits. A failure is ignored, so
/// that a run continues if stderr has been closed.
void write_message(std::string_view text) {
  while (!text.empty()) {
    const ssize_t count = write(STDERR_FILENO, text.data(), text.size());
    if (count >= 0) {
      text.remove_prefix(static_cast<std::size_t>(count));
    } else if (errno == EAGAIN) {
      pollfd writable{STDERR_FILENO, POLLOUT, 0};
      poll(&writable, 1, -1);
    } else if (errno != EINTR) {
      return;
    }
  }
}

}  // namespace

struct MessageQueue::State {
  std::mutex mutex;
  std::condition_variable changed;
  /// The first one is being written.
  std::deque<std::string> texts;
  std::size_t bytes = 0;
  std::size_t dropped = 0;
  bool is_closed = false;

  void append_locked(std::string text) {
    bytes += text.size();
    texts.push_back(std::move(text));
    changed.notify_all();
  }

  void write_until_closed() {
    std::unique_lock lock(mutex);
    while (true) {
      changed.wait(lock, [&] { return !texts.empty() || is_closed; });
      if (texts.empty()) return;
      const std::string text = texts.front();
      lock.unlock();
      write_message(text);
      lock.lock();
      bytes -= text.size();
      texts.pop_front();
      if (dropped > 0 && bytes < max_queued_bytes / 2) {
        append_locked(message("ocellus: {} messages were lost, as the standard error was not being read\n",
                              std::exchange(dropped, 0)));
      }
      changed.notify_all();
    }
  }
};

MessageQueue::MessageQueue() : state_(std::make_shared<State>()) {
  std::thread([state = state_] { state->write_until_closed(); }).detach();
}

MessageQueue::~MessageQueue() {
  std::unique_lock lock(state_->mutex);
  state_->is_closed = true;
  state_->changed.notify_all();
  while (!state_->texts.empty()) {
    const std::size_t bytes = state_->bytes;
    const bool has_progress =
        state_->changed.wait_for(lock, max_stall_at_exit, [&] { return state_->bytes != bytes; });
    if (!has_progress && Interruption::requested()) return;
  }
}

void MessageQueue::push(const std::string& text) {
  const std::scoped_lock lock(state_->mutex);
  if (state_->dropped > 0 || state_->bytes > max_queued_bytes) {
    ++state_->dropped;
  } else {
    state_->append_locked(text);
  }
}

bool MessageQueue::is_empty() const {
  const std::scoped_lock lock(state_->mutex);
  return state_->texts.empty();
}

}  // namespace ocellus::command
