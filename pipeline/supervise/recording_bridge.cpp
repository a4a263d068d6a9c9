#include "pipeline/supervise/recording_bridge.hpp"

#include <algorithm>

#include "elements/base/reconnection.hpp"

namespace ocellus::pipeline {
namespace {

bool has_running_record_output(const SupervisedSource& source) {
  const std::vector<OutputStatus> statuses = source.status().outputs;
  return std::ranges::any_of(source.source().outputs, [&](const Output& output) {
    const auto status = std::ranges::find(statuses, output.name, &OutputStatus::name);
    return output.is_record() && status != statuses.end() && status->state == OutputStatus::State::running;
  });
}

/// Gives up when a connection fails, or after more than any usual time between key frames.
void wait_until_recording(const SupervisedSource& source, const std::stop_token& stop) {
  using Clock = std::chrono::steady_clock;
  const Clock::time_point deadline = Clock::now() + std::chrono::seconds(15);
  const auto is_settled = [&] {
    const SourceStatus status = source.status();
    return status.is_over() || status.state == SourceStatus::State::reconnecting ||
           has_running_record_output(source) || Clock::now() > deadline;
  };
  while (!is_settled() && sleep_until(Clock::now() + std::chrono::milliseconds(50), stop)) continue;
}

}  // namespace

bool RecordingBridge::can_join(const SupervisedSource& earlier, const Source& next) {
  // A device, or a port on which packets arrive, can be opened only once.
  const std::string& uri = earlier.source().uri;
  return (uri.starts_with("rtsp") || uri.starts_with("http")) && has_running_record_output(earlier) &&
         next.file().empty() && std::ranges::any_of(next.outputs, &Output::is_record);
}

RecordingBridge::RecordingBridge(const Source& earlier, const std::stop_token& stop) {
  Source source = earlier;
  source.steps.clear();
  source.keeps_state = false;
  std::erase_if(source.outputs, std::not_fn(&Output::is_record));
  source_ = std::make_unique<SupervisedSource>(std::move(source), Hooks{},
                                               std::vector<std::shared_ptr<SupervisedSource>>{}, true);
  wait_until_recording(*source_, stop);
}

void RecordingBridge::end_after(const SupervisedSource& next) {
  closer_ = std::jthread([this, &next](const std::stop_token& stop) {
    wait_until_recording(next, stop);
    source_.reset();
  });
}

}  // namespace ocellus::pipeline
