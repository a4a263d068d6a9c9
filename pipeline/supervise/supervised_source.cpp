#include "pipeline/supervise/supervised_source.hpp"

#include <cerrno>
#include <utility>

#include "elements/base/reconnection.hpp"
#include "elements/support/logging.hpp"
#include "pipeline/supervise/descriptor_reservation.hpp"
#include "pipeline/supervise/recording_bridge.hpp"

namespace ocellus::pipeline {
namespace {

Reconnection reconnection_of(const Source& source) {
  PropertyTable<Reconnection> table;
  Reconnection::properties(table);
  Reconnection settings;
  store_properties(table.rows, source.properties, &settings);
  return settings;
}

}  // namespace

SupervisedSource::SupervisedSource(Source source, Hooks hooks,
                                   std::vector<std::shared_ptr<SupervisedSource>> predecessors,
                                   bool is_restart)
    : source_(std::move(source)),
      hooks_(std::move(hooks)),
      shared_{.hooks = hooks_, .status{source_.name, hooks_}},
      thread_([this, predecessors = std::move(predecessors), is_restart](
                  const std::stop_token& stop) mutable { run(std::move(predecessors), is_restart, stop); }) {}

void SupervisedSource::run(std::vector<std::shared_ptr<SupervisedSource>> predecessors, bool is_restart,
                           const std::stop_token& stop) {
  std::optional<RecordingBridge> bridge;
  for (const auto& earlier : predecessors) {
    if (earlier->source_.name != source_.name || earlier->shared_.wants_handover) continue;
    if (!bridge && RecordingBridge::can_join(*earlier, source_)) bridge.emplace(earlier->source_, stop);
    earlier->stop();
  }
  for (const auto& earlier : std::exchange(predecessors, {})) {
    earlier->wait();
    if (earlier->source_.name == source_.name) continue_from(*earlier);
  }
  shared_.status.note_start();
  if (bridge) bridge->end_after(*this);
  std::string error;
  try {
    if (!stop.stop_requested()) error = keep_running(stop, is_restart);
  } catch (const std::exception& failure) {
    error = failure.what();
  }
  bridge.reset();
  if (!shared_.wants_handover) shared_.handover.reset();
  shared_.status.note_end(error);
  if (hooks_.on_end) hooks_.on_end(source_, status());
}

void SupervisedSource::continue_from(SupervisedSource& earlier) {
  shared_.outage->continue_from(*earlier.shared_.outage);
  const std::scoped_lock lock(earlier.handover_mutex_);
  std::unique_ptr<Handover> handover = std::move(earlier.shared_.handover);
  CarriedState carried = std::exchange(earlier.shared_.carried, {});
  if (!Handover::is_possible(earlier.source_, source_)) return;
  if (handover) shared_.handover = std::move(handover);
  if (!carried.empty()) shared_.carried = std::move(carried);
}

void SupervisedSource::wait() const {
  while (!wait_until(SourceStatusTracker::Clock::now() + std::chrono::hours(1))) continue;
}

RunningSource::Outcome SupervisedSource::run_once(const std::stop_token& stop, bool is_restart) {
  // The outputs open their files at the first frame, so by the second the source has all its descriptors.
  const auto has_started = [this, before = status().frames] { return status().frames > before + 1; };
  const DescriptorReservation descriptors(source_, has_started, stop);
  if (descriptors.is_granted()) return RunningSource(source_, is_restart, shared_).run(stop);
  if (stop.stop_requested()) return {};
  return {.problem = message("cannot be started: {}", g_strerror(EMFILE)),
          .may_recover = descriptors.may_retry()};
}

std::string SupervisedSource::keep_running(const std::stop_token& stop, bool is_restart) {
  const Reconnection reconnection = reconnection_of(source_);
  for (Backoff backoff(reconnection);; is_restart = true) {
    const RunningSource::Outcome outcome = run_once(stop, is_restart);
    if (!outcome.may_recover || !reconnection.reconnect) return outcome.problem;
    if (!stop.stop_requested()) shared_.status.note_reconnecting(outcome.problem);
    const std::chrono::duration<double> delay = backoff.next(outcome.lasted);
    Log::pipeline().info("{}: restarting in {:.2f} s", source_.name, delay.count());
    const auto next = std::chrono::steady_clock::now() + std::chrono::ceil<std::chrono::milliseconds>(delay);
    shared_.carried.clear();
    if (!sleep_until(next, stop)) return outcome.problem;
  }
}

}  // namespace ocellus::pipeline
