#include "pipeline/outputs/source_outputs.hpp"

#include <algorithm>
#include <utility>

#include "elements/meta/camera_events.hpp"
#include "ocellus/meta.hpp"
#include "pipeline/config/file_series.hpp"
#include "pipeline/config/output_filters.hpp"
#include "pipeline/outputs/copy_output.hpp"
#include "pipeline/outputs/output_thread.hpp"
#include "runtime/core/check.hpp"

namespace ocellus::pipeline {
namespace {

std::shared_ptr<RunningOutput> start_output(const std::shared_ptr<const OutputContext>& context,
                                            std::size_t number) {
  const Output& output = context->source.outputs[number];
  const std::string& name = output.name.empty() ? output.kind : output.name;
  if (output.is_copy()) return std::make_shared<CopyOutput>(context->source, output, name, context->packets);
  return std::make_shared<OutputThread>(context, number, name);
}

}  // namespace

SourceOutputs::SourceOutputs(OutputContext context)
    : context_(std::make_shared<const OutputContext>(std::move(context))), resumed_(context_->source) {
  for (const Output& output : context_->source.outputs) {
    const OutputKind& kind = output_kind(output.kind);
    check(!kind.is_window || g_getenv("DISPLAY") != nullptr || g_getenv("WAYLAND_DISPLAY") != nullptr,
          "a window needs a desktop, but neither DISPLAY nor WAYLAND_DISPLAY is set");
    outputs_.push_back({start_output(context_, outputs_.size()),
                        SegmentRetention(output, !context_->source.file().empty()), &kind});
    if (context_->source.is_remote() && output.writer && output.writer->writes_series()) {
      const FileSeries series(*output.writer);
      retentions_.emplace_back(series.pattern, context_->source.name, series.limits, true);
    }
  }
}

SourceOutputs::~SourceOutputs() {
  close();
  while (!wait_for(std::chrono::seconds(1))) abandon_stuck_outputs();
}

void SourceOutputs::push(GstSample* sample) const {
  const FrameResults* const results = find_results(gst_sample_get_buffer(sample));
  // Only the frames of a live source have a `run` id.
  const bool is_live = results != nullptr && !results->run.empty();
  hand_out(is_live && !results->events.empty(),
           [&](const Output& /*output*/, RunningOutput& thread) { thread.push(sample, is_live); });
}

void SourceOutputs::push_event(GstEvent* event) const {
  const std::optional<FrameResults> results = parse_camera_event(event);
  if (!results) return;
  hand_out(true, [&](const Output& output, RunningOutput& thread) {
    if (takes_camera_event(output, *results)) thread.push_camera_event(event);
  });
}

void SourceOutputs::hand_out(bool has_live_event,
                             const std::function<void(const Output&, RunningOutput&)>& give) const {
  const std::vector<Output>& outputs = context_->source.outputs;
  using enum OutputTurn;
  for (const OutputTurn turn : {writes_files, stores, calls_webhook, last}) {
    for (std::size_t number = 0; number < outputs.size(); ++number) {
      if (outputs_[number].kind->turn == turn) give(outputs[number], *outputs_[number].thread);
    }
    for (const Entry& output : outputs_) {
      if (has_live_event && turn != last && output.kind->turn == turn) output.thread->wait_until_written();
    }
  }
}

SourceOutputs::Report SourceOutputs::poll() {
  Report report;
  for (std::size_t number = 0; number < outputs_.size(); ++number) poll_output(number, report);
  for (const Retention& retention : retentions_) {
    for (const std::string& warning : retention.take_warnings())
      report.messages.push_back("warning: " + warning);
  }
  report.all_have_failed =
      !report.statuses.empty() && std::ranges::all_of(report.statuses, [](const auto& each) {
        return each.state == OutputStatus::State::failed;
      });
  return report;
}

void SourceOutputs::poll_output(std::size_t number, Report& report) {
  Entry& output = outputs_[number];
  const Output& settings = context_->source.outputs[number];
  RunningOutput::Report own = output.thread->poll();
  // This internal output feeds the HTTP monitor, so its status and its dropped frames are not reported.
  if (settings.kind == "monitor") return;
  report.is_starting_to_record |= settings.is_record() && own.status.state == OutputStatus::State::starting;

  const bool is_stuck = own.status.state == OutputStatus::State::stuck;
  const bool is_failing =
      own.status.state == OutputStatus::State::failed || own.status.state == OutputStatus::State::retrying;
  if (!is_failing && std::exchange(output.was_stuck, is_stuck) != is_stuck) {
    own.messages.push_back(is_stuck ? message("warning: the output {} is stuck", own.status.name)
                                    : message("the output {} works again", own.status.name));
  }
  try {
    if (own.open_segment) output.retention.delete_old_segments(*own.open_segment);
  } catch (const std::exception& error) {
    own.messages.push_back(message("warning: {}", error.what()));
  }

  if (own.status.state == OutputStatus::State::failed) {
    if (report.failure.empty()) report.failure = own.status.error;
    report.window_has_closed |= output.kind->is_window;
  }
  std::ranges::move(own.messages, std::back_inserter(report.messages));
  report.dropped[own.status.name] = own.dropped;
  for (const auto& [step, count] : own.skipped) report.skipped[step] += count;
  report.statuses.push_back(std::move(own.status));
}

std::vector<std::shared_ptr<RunningOutput>> SourceOutputs::release_recorders() {
  std::vector<std::shared_ptr<RunningOutput>> recorders;
  for (std::size_t number = 0; number < outputs_.size(); ++number) {
    outputs_[number].is_released = context_->source.outputs[number].is_record();
    if (outputs_[number].is_released) recorders.push_back(outputs_[number].thread);
  }
  return recorders;
}

void SourceOutputs::close() const {
  for (const Entry& output : outputs_) {
    if (!output.is_released) output.thread->close();
  }
}

bool SourceOutputs::wait_for(std::chrono::milliseconds time) const {
  const auto until = RunningOutput::Clock::now() + time;
  return std::ranges::all_of(
      outputs_, [&](const Entry& output) { return output.is_released || output.thread->wait_until(until); });
}

void SourceOutputs::abandon_stuck_outputs() const {
  for (const Entry& output : outputs_) {
    if (!output.is_released) output.thread->abandon_if_stuck();
  }
}

}  // namespace ocellus::pipeline
