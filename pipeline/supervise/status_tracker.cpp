#include "pipeline/supervise/status_tracker.hpp"

#include <algorithm>
#include <utility>

#include "elements/support/logging.hpp"
#include "elements/support/passwords.hpp"
#include "models/support/text.hpp"
#include "pipeline/config/outputs.hpp"

namespace ocellus::pipeline {

using enum SourceStatus::State;
using Seconds = std::chrono::duration<double>;

namespace {

std::string cause_of_drops(const std::string& where) {
  if (where == "source") return "the steps cannot keep up";
  if (where == "decoder") return "they cannot be decoded";
  return message("the output {} is not taking them", where);
}

}  // namespace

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
  report(without_full_stop(error) + "; trying again");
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

void SourceStatusTracker::note_losses(const Counts& dropped, const Counts& skipped) {
  std::vector<std::string> warnings;
  std::unique_lock lock(mutex_);
  for (const auto& [where, count] : dropped) {
    if (count > 0) Log::pipeline().debug("{}: {} frames dropped at '{}'", status_.name, count, where);
    // The failure of a step or an output is reported itself, so the frames that it costs need no warning.
    const auto output = std::ranges::find(status_.outputs, where, &OutputStatus::name);
    const bool has_failed =
        where == "steps" || (output != status_.outputs.end() && output->state == OutputStatus::State::failed);
    if (std::exchange(status_.dropped[where], status_.dropped[where] + count) > 0 || count == 0 || has_failed)
      continue;
    const std::string& lost = output_kind(where).loses;
    warnings.push_back(lost != "frame" ? message("the output {} is losing {}s", where, lost)
                                       : "dropping frames, as " + cause_of_drops(where));
  }
  for (const auto& [step, count] : skipped) {
    if (std::exchange(status_.skipped[step], status_.skipped[step] + count) == 0)
      warnings.push_back(message("skipping frames, as the model of the step '{}' cannot keep up", step));
  }
  lock.unlock();
  for (const std::string& warning : warnings) report("warning: " + warning);
}

void SourceStatusTracker::note_abandoned(std::int64_t connections) {
  const std::scoped_lock lock(mutex_);
  status_.abandoned_connections += connections;
}

void SourceStatusTracker::note_outputs(const std::vector<OutputStatus>& outputs) {
  for (const OutputStatus& output : outputs) {
    if (output.state == OutputStatus::State::failed && reported_failures_.insert(output.error).second)
      report(output.error);
  }
  const std::scoped_lock lock(mutex_);
  status_.outputs = outputs;
}

void SourceStatusTracker::note_stuck(bool is_stuck) {
  std::unique_lock lock(mutex_);
  if (std::exchange(status_.is_stuck, is_stuck) == is_stuck) return;
  lock.unlock();
  report(is_stuck ? "warning: the steps are stuck" : "the steps work again");
}

void SourceStatusTracker::note_end(const std::string& error) {
  if (!error.empty() && !reported_failures_.contains(error)) report(error);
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
