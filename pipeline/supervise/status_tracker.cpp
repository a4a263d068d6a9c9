#include "pipeline/supervise/status_tracker.hpp"

#include <utility>

#include "elements/support/passwords.hpp"

namespace ocellus::pipeline {

using enum SourceStatus::State;
using Seconds = std::chrono::duration<double>;

SourceStatus Record::status() const {
  const std::scoped_lock lock(mutex_);
  SourceStatus status = status_;
  if (started_ && !status.is_over()) status.elapsed = Seconds(Clock::now() - *started_).count();
  return status;
}

bool Record::wait_until(Clock::time_point time) const {
  std::unique_lock lock(mutex_);
  return ended_.wait_until(lock, time, [&] { return status_.is_over(); });
}

void Record::note_start() {
  const std::scoped_lock lock(mutex_);
  started_ = Clock::now();
}

void Record::note_frame(std::optional<double> position) {
  const std::scoped_lock lock(mutex_);
  ++status_.frames;
  status_.position = position.value_or(status_.position);
  if (status_.state == starting) status_.state = running;
}

void Record::note_duration(double seconds) {
  const std::scoped_lock lock(mutex_);
  status_.duration = seconds;
}

void Record::note_loss(const std::string& reason) {
  const std::string error = without_passwords(reason);
  std::unique_lock lock(mutex_);
  status_.state = reconnecting;
  ++status_.reconnects;
  if (std::exchange(status_.error, error) == error) return;
  lock.unlock();
  log(error + "; trying again");
}

void Record::note_return() {
  std::unique_lock lock(mutex_);
  if (status_.state != reconnecting) return;
  status_.state = running;
  status_.error.clear();
  lock.unlock();
  log("running again");
}

void Record::note_end(const std::string& error) {
  if (!error.empty()) log(error);
  const std::scoped_lock lock(mutex_);
  status_.state = error.empty() ? ended : failed;
  status_.error = without_passwords(error);
  if (started_) status_.elapsed = Seconds(Clock::now() - *started_).count();
  ended_.notify_all();
}

void Record::log(const std::string& text) const {
  if (hooks_.log) hooks_.log(status_.name + ": " + without_passwords(text));
}

}  // namespace ocellus::pipeline
