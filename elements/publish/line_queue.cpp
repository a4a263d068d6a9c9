#include "elements/publish/line_queue.hpp"

#include <algorithm>
#include <utility>

#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t max_lines_at_once = 256;
constexpr std::size_t max_bytes_at_once = 1 << 20;
constexpr auto pause_after_failure = 250ms;
/// A pipe tells when it has some room, but not when it has enough for a long line.
constexpr auto pause_for_more_room = 20ms;
/// A reader that pauses for less than this is not worth a warning.
constexpr auto max_quiet_stall = 10s;

}  // namespace

LineQueue::LineQueue(std::shared_ptr<LineFile> file, const std::filesystem::path& state,
                     std::string destination)
    : file_(std::move(file)),
      backlog_(stats_),
      last_earlier_line_(state.empty() ? "" : file_->last_line()),
      warnings_(file_->name(), backlog_, saver_) {
  if (state.empty()) return;
  saver_.emplace(backlog_, state, std::move(destination));
  adoption_time_ = Clock::now() + BacklogSaver::claim_time;
}

LineQueue::~LineQueue() {
  thread_ = {};
  saver_.reset();
  warnings_.print_last_losses();
}

void LineQueue::claim(const std::string& stream) {
  if (!saver_) return;
  saver_->claim(stream);
  saver_->adopt_claimed();
  wake_if_needed();
}

std::int64_t LineQueue::post(Message line) {
  const bool is_written = backlog_.count() == 0 && write_at_once(line.text);
  const std::int64_t number = is_written ? 0 : backlog_.add(std::move(line));
  Lock lock(mutex_);
  if (saver_ && adoption_time_ && Clock::now() > *adoption_time_) {
    adoption_time_.reset();
    saver_->claim(std::nullopt);
  }
  lock.unlock();
  wake_if_needed();
  return number;
}

bool LineQueue::write_at_once(const std::string& text) {
  try {
    return file_->try_write_line(text);
  } catch (const Error&) {
    // The background thread tries again, and reports the cause.
    return false;
  }
}

void LineQueue::wake_if_needed() {
  if (!has_work()) return;
  const Lock lock(mutex_);
  if (!thread_.joinable()) thread_ = std::jthread([this](const std::stop_token& stop) { run(stop); });
  changed_.notify_all();
}

void LineQueue::drain(std::int64_t number, std::chrono::duration<double> timeout,
                      const std::function<bool()>& is_cancelled) {
  wake_if_needed();
  Lock lock(mutex_);
  // The next failure may be that of an attempt which began before this call.
  for (const std::uint64_t last_failure = failures_ + 2; failures_ < last_failure && !is_cancelled();) {
    if (backlog_.count(number) == 0 && !file_->is_in_mid_line()) return;
    if (waiting_since_ && Clock::now() - *waiting_since_ > timeout) return;
    changed_.wait_for(lock, 50ms);
  }
}

std::string LineQueue::describe_unwritten(std::int64_t number) const {
  const std::size_t count = backlog_.count(number);
  if (count == 0) return "";
  const std::string error = status().error;
  return message("{}; the stream has ended with {} not written",
                 error.empty() ? file_->name() + ": its reader is slow, or has stalled" : error,
                 count_text(count));
}

bool LineQueue::save() {
  if (saver_ && backlog_.unsaved_count() > 0) saver_->save_all();
  // Other streams may have posted since. If the disk works, their lines will be saved too.
  return backlog_.unsaved_count() == 0 || (saver_ && saver_->error().empty());
}

LineQueue::Status LineQueue::status() const {
  const Lock lock(mutex_);
  return status_;
}

std::vector<std::string> LineQueue::take_warnings(bool all) {
  const Lock lock(mutex_);
  // A state folder that fails is of no concern until a line has to wait.
  return thread_.joinable() ? warnings_.take(all) : std::vector<std::string>();
}

void LineQueue::run(const std::stop_token& stop) {
  for (std::size_t written = 0; !stop.stop_requested();) {
    const std::size_t max_lines =
        std::clamp<std::size_t>(2 * std::exchange(written, 0), 1, max_lines_at_once);
    std::string error;
    try {
      if (file_->wait_for_room() && file_->try_finish_line()) written = write_batch(max_lines);
    } catch (const std::exception& failure) {
      error = failure.what();
    }
    note_attempt(error.empty() && (written > 0 || !has_work()), error);
    Lock lock(mutex_);
    if (written == 0)
      changed_.wait_for(lock, stop, error.empty() ? pause_for_more_room : pause_after_failure,
                        [] { return false; });
    changed_.wait(lock, stop, [&] { return has_work(); });
  }
}

/// Returns how many lines have left the backlog.
std::size_t LineQueue::write_batch(std::size_t max_lines) {
  std::vector<Message> batch = backlog_.take(max_lines, max_bytes_at_once);
  const std::shared_ptr<const QueueFile> marks = saver_ ? saver_->load_and_hold(batch) : nullptr;
  std::size_t done = 0;
  const auto put_back_the_rest = [&] {
    for (const Message& line : std::span(batch).subspan(done)) backlog_.settle(line);
    if (saver_) saver_->release();
  };
  try {
    for (; done < batch.size(); ++done) {
      Message& line = batch[done];
      if (line.status == Message::Status::rejected) {
        backlog_.lose(line, line.rejection);
        continue;
      }
      if (line.text != last_earlier_line_ && !file_->try_write_line(line.text)) break;
      // If this fails, the row is still erased a moment later.
      if (line.row != 0) marks->mark_delivered(line.queue, line.row);
      line.status = Message::Status::delivered;
      backlog_.settle(line);
    }
  } catch (...) {
    put_back_the_rest();
    throw;
  }
  put_back_the_rest();
  return done;
}

/// Only the start and the end of an outage produce a warning.
void LineQueue::note_attempt(bool has_progress, const std::string& error) {
  const Lock lock(mutex_);
  const bool was_working = status_.error.empty();
  const Clock::time_point since = waiting_since_.value_or(Clock::now());
  waiting_since_ = since;
  if (has_progress) {
    waiting_since_.reset();
    status_ = {};
  } else if (!error.empty()) {
    ++failures_;
    status_ = {error};
  } else if (Clock::now() - since > max_quiet_stall) {
    status_ = {file_->name() + ": nothing reads it", true};
  }
  if (was_working != status_.error.empty()) {
    warnings_.add(was_working ? status_.error + "; keeping its lines and trying again"
                              : file_->name() + " works again");
  }
  changed_.notify_all();
}

}  // namespace ocellus
