#include "pipeline/supervise/status_tracker.hpp"

#include <utility>

#include "elements/support/logging.hpp"
#include "elements/support/passwords.hpp"

namespace ocellus::pipeline {

using enum SourceStatus::State;
using Seconds = std::chrono::duration<double>;

SourceStatus SourceStatusTracker::status() const {
  const std::scoped_lock lock(mutex_);
  SourceStatus status = status_;
  if (started_ && !status.is_over()) status.elapsed = Seconds(Clock::now() - *started_).count();
  return status;
}

bool SourceStatusTracker::wait_until(Clock::time_point time) const {
  std::unique_lock lock(mutex_);
  return ended_.wait_until(lock, time, [&] { return status_.is_over(); });
}

void SourceStatusTracker::note_start() {
  const std::scoped_lock lock(mutex_);
  started_ = Clock::now();
  Log::pipeline().info("{}: starting", status_.name);
}

void SourceStatusTracker::note_frame(std::optional<double> position) {
  const std::scoped_lock lock(mutex_);
  ++status_.frames;
  status_.position = position.value_or(status_.position);
  if (status_.state != starting) return;
  status_.state = running;
  Log::pipeline().info("{}: running", status_.name);
}

void SourceStatusTracker::note_duration(double seconds) {
  const std::scoped_lock lock(mutex_);
  status_.duration = seconds;
}

void SourceStatusTracker::note_reconnecting(const std::string& reason) {
  const std::string error = without_passwords(reason);
  std::unique_lock lock(mutex_);
  status_.state = reconnecting;
  ++status_.reconnects;
  Log::pipeline().info("{}: reconnecting (attempt {}): {}", status_.name, status_.reconnects, error);
  if (std::exchange(status_.error, error) == error) return;
  lock.unlock();
  report(error + "; trying again");
}

void SourceStatusTracker::note_recovery() {
  std::unique_lock lock(mutex_);
  if (status_.state != reconnecting) return;
  status_.state = running;
  status_.error.clear();
  Log::pipeline().info("{}: running again", status_.name);
  lock.unlock();
  report("running again");
}

void SourceStatusTracker::note_end(const std::string& error) {
  if (!error.empty()) report(error);
  const std::scoped_lock lock(mutex_);
  status_.state = error.empty() ? ended : failed;
  status_.error = without_passwords(error);
  if (started_) status_.elapsed = Seconds(Clock::now() - *started_).count();
  Log::pipeline().info("{}: {} after {} frames", status_.name, error.empty() ? "ended" : "failed",
                       status_.frames);
  ended_.notify_all();
}

void SourceStatusTracker::report(const std::string& text) const {
  if (hooks_.log) hooks_.log(status_.name + ": " + without_passwords(text));
}

}  // namespace ocellus::pipeline
