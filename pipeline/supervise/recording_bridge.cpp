#include "pipeline/supervise/recording_bridge.hpp"

#include <algorithm>

#include "elements/base/reconnection.hpp"

namespace ocellus::pipeline {
namespace {

bool is_record_output(const Output& output) { return output.kind == "record"; }

bool has_running_record_output(const SupervisedSource& source) {
  return std::ranges::any_of(source.status().outputs, [](const OutputStatus& output) {
    return output.name.starts_with("record") && output.state == OutputStatus::State::running;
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
         next.file().empty() && std::ranges::any_of(next.outputs, is_record_output);
}

RecordingBridge::RecordingBridge(const Source& earlier, const std::stop_token& stop) {
  Source source = earlier;
  source.steps.clear();
  std::erase_if(source.outputs, std::not_fn(is_record_output));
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
