#include "pipeline/supervise/running_source.hpp"

#include <future>
#include <utility>

#include "elements/support/application_errors.hpp"
#include "elements/support/diagnosis.hpp"
#include "elements/support/logging.hpp"
#include "pipeline/build/monitor_branch.hpp"
#include "pipeline/outputs/event_files.hpp"
#include "pipeline/supervise/failure_reasons.hpp"
#include "pipeline/supervise/record_outage.hpp"

namespace ocellus::pipeline {
namespace {

using namespace std::chrono_literals;

constexpr auto poll_interval = 250ms;
/// The steps count as stuck when frames wait for them and none comes out for this long.
constexpr auto max_step_time = 30s;
constexpr auto max_teardown_time = 5s;

}  // namespace

RunningSource::Outcome RunningSource::run(const std::stop_token& stop) {
  try {
    build();
    play(stop);
    // While the whole camera is down, the loss of its recording is no further failure.
    if (stopped_ && shared_.status.status().state == SourceStatus::State::running)
      note_failure(record_uri_problem(source_, outputs_->packets()));
  } catch (const std::exception& error) {
    note_failure(error.what());
  }
  if (outputs_) outputs_->close();
  if (pipeline_) stop_pipeline();
  if (!has_handed_over_ || has_stuck_step_) shared_.handover.reset();
  if (outputs_) finish_outputs(stop);
  note_failure(output_failure_);
  return outcome_;
}

bool RunningSource::is_live() const {
  // A source whose frames the application pushes does not count as live here, so it is never restarted.
  return !source_.is_pushed() && read_statistic<gboolean>(pipeline_->reader(), "live", G_TYPE_BOOLEAN);
}

void RunningSource::build() {
  expect_readable_file(source_);
  OutputContext context{.source = source_, .is_restart = is_restart_, .tap = shared_.tap};
  context.is_replaced = shared_.is_replaced;
  if (shared_.handover) context.packets = shared_.handover->take_feed();
  const bool is_tapped = shared_.hooks.wants_frames && !source_.is_audio();
  if (is_tapped) context.tapped_element = make_redacted_branch(context.source);
  const bool taps_the_steps = is_tapped && context.tapped_element.empty();
  outputs_.emplace(std::move(context));
  poll_outputs();

  probes_ = std::make_shared<FrameProbes>(shared_.status, *outputs_, shared_.next_frame);
  pipeline_ = std::make_unique<SourcePipeline>(source_, shared_.next_frame);
  outputs_->packets().give_to(pipeline_->reader());
  give_replacement_flag(pipeline_->get(), shared_.is_replaced);
  shared_.carried.give_to(pipeline_->get(), source_);
  const PipelineParts& parts = pipeline_->parts();
  skips_ = SkipCounter(parts.steps);
  name_event_files(parts.analysed, source_);
  if (taps_the_steps) shared_.tap->attach(parts.analysed);
  if (source_.may_be_camera()) shared_.outage->follow_at(parts.decoded, source_, outputs_->packets());
  // An application sees each frame after it has been counted, and before the outputs do.
  probes_->attach_counters(parts, source_.push == Push::live);
  if (shared_.hooks.on_start) shared_.hooks.on_start(parts);
  probes_->attach_outputs(parts);
}

void RunningSource::play(const std::stop_token& stop) {
  GstBus* const bus = pipeline_->bus();
  const std::stop_callback wake(stop, [bus] {
    gst_bus_post(bus, gst_message_new_application(nullptr, gst_structure_new_empty("stop")));
  });
  const bool has_started =
      gst_element_set_state(pipeline_->get(), GST_STATE_PLAYING) != GST_STATE_CHANGE_FAILURE;
  last_progress_ = Clock::now();

  const auto wanted =
      static_cast<GstMessageType>(GST_MESSAGE_ERROR | GST_MESSAGE_WARNING | GST_MESSAGE_INFO |
                                  GST_MESSAGE_LATENCY | GST_MESSAGE_EOS | GST_MESSAGE_APPLICATION);
  while (!ended_) {
    const bool is_running = has_started || draining_;
    const Ref<GstMessage> message(
        gst_bus_timed_pop_filtered(bus, is_running ? poll_interval / 1ns : 0, wanted));
    check(message || is_running, "the pipeline does not start");
    if (message) on_message(message.get());
    poll_steps();
    if (stop.stop_requested()) outputs_->abandon_stuck_outputs();
    const bool is_wanted = poll_outputs() && !stop.stop_requested();
    if (is_wanted || ended_ || draining_ || !has_started) continue;
    stopped_ = true;
    if (shared_.wants_handover) hand_over();
    ended_ = !gst_pad_has_current_caps(pipeline_->parts().decoded);
    if (!ended_) drain();
  }
}

void RunningSource::on_message(GstMessage* message) {
  // ocellussrc posts a warning when it loses its camera, and an info message when it has it back.
  const bool is_from_reader = message->src == GST_OBJECT(pipeline_->reader());
  switch (GST_MESSAGE_TYPE(message)) {
    case GST_MESSAGE_ERROR: return on_error(message);
    case GST_MESSAGE_WARNING:
      if (!is_from_reader || !is_live())
        return shared_.status.report("warning: " + describe_bus_error(message));
      has_recovered_ = true;
      return shared_.status.note_reconnecting(bus_error_text(message));
    case GST_MESSAGE_INFO:
      if (is_from_reader) shared_.status.note_recovery();
      return;
    case GST_MESSAGE_LATENCY: gst_bin_recalculate_latency(GST_BIN(pipeline_->get())); return;
    case GST_MESSAGE_EOS:
      ended_ = has_drained_ = true;
      if (!stopped_ && !source_.is_pushed())
        note_failure(source_failure(source_, "", probes_->analysed() > 0));
      return;
    default: return;
  }
}

void RunningSource::on_error(GstMessage* error) {
  if (const std::exception_ptr thrown = application_exception_in(error)) {
    if (shared_.hooks.on_exception) shared_.hooks.on_exception(source_, thrown);
    note_failure(bus_error_text(error));
    outcome_.may_recover = false;
    ended_ = true;
    return;
  }
  const bool is_from_reader = error->src == GST_OBJECT(pipeline_->reader());
  // Later errors follow from the first, and a reader may post one when it is stopped.
  if (!outcome_.problem.empty() || (is_from_reader && stopped_)) return;
  if (!is_from_reader) {
    note_failure(describe_bus_error(error));
    outcome_.may_recover = !stopped_ && is_live();
    ended_ = true;
    return;
  }
  const std::string text = bus_error_text(error);
  note_failure(source_failure(source_, text, probes_->analysed() > 0));
  // A step that refuses the frames' caps posts no error itself, and leaves that to the reader.
  outcome_.may_recover = is_live() && text.find("not-negotiated") != std::string::npos;
  // The frames that the reader gave before it failed may all still be in the steps.
  ended_ = probes_->decoded() == 0;
  if (ended_) return;
  drain();
  // An error during preroll cancels the change to PLAYING, and a paused sink would block the drain.
  gst_element_set_state(pipeline_->get(), GST_STATE_PLAYING);
}

std::int64_t RunningSource::growth_of(const char* statistic) {
  if (source_.is_pushed()) return 0;
  const auto count = read_statistic<guint64>(pipeline_->reader(), statistic, G_TYPE_UINT64);
  guint64& seen = statistics_seen_[statistic];
  return count > seen ? static_cast<std::int64_t>(count - std::exchange(seen, count)) : 0;
}

void RunningSource::poll_steps() {
  const std::int64_t gaps = probes_->gaps();
  const std::int64_t drops =
      growth_of("dropped") + std::max<std::int64_t>(gaps - std::exchange(gaps_seen_, gaps), 0);
  // During a drain the reader's new frames are discarded on purpose, so they do not count as dropped.
  const std::int64_t new_drops = draining_ ? 0 : drops;
  Counts skipped;
  skips_.add_new_skips(skipped);
  shared_.status.note_losses({{"source", new_drops}, {"decoder", growth_of("undecodable")}, {"steps", 0}},
                             skipped);
  shared_.status.note_abandoned(growth_of("abandoned"));

  const Clock::time_point now = Clock::now();
  if (!losing_since_ && (new_drops > 0 || !skipped.empty())) losing_since_ = now;
  if (const std::int64_t frames = probes_->analysed(); std::exchange(frames_seen_, frames) != frames)
    on_new_frames();
  shared_.status.note_stuck(losing_since_ && now - *losing_since_ > max_step_time);
  if (draining_ && !ended_ && now - last_progress_ > max_step_time) {
    ended_ = has_stuck_step_ = true;
    note_failure("the steps did not finish, so the outputs may be incomplete");
  }
}

void RunningSource::on_new_frames() {
  losing_since_.reset();
  last_progress_ = Clock::now();
  if (!first_progress_) first_progress_ = last_progress_;
  outcome_.lasted = last_progress_ - *first_progress_;
  // Report recovery only after 1 s of frames: a broken step fails sooner.
  if (!has_recovered_ && !draining_ && outcome_.lasted >= 1s) {
    has_recovered_ = true;
    shared_.status.note_recovery();
  }
  gint64 length = -1;
  if (!has_duration_ && gst_pad_peer_query_duration(pipeline_->parts().decoded, GST_FORMAT_TIME, &length) &&
      length > 0) {
    has_duration_ = true;
    shared_.status.note_duration(static_cast<double>(length) / GST_SECOND);
  }
}

bool RunningSource::poll_outputs() {
  const SourceOutputs::Report report = outputs_->poll();
  for (const std::string& line : report.messages) shared_.status.report(line);
  shared_.status.note_outputs(report.statuses);
  shared_.status.note_losses(report.dropped, report.skipped);
  if (output_failure_.empty()) output_failure_ = report.failure;
  // The reader takes the connections only when the pipeline starts.
  const bool has_taken_over = pipeline_ != nullptr && !has_handed_over_ && !report.is_starting_to_record;
  if (shared_.handover && has_taken_over && shared_.handover->finish()) shared_.handover.reset();
  return !report.window_has_closed && !(report.all_have_failed && !shared_.hooks.takes_frames);
}

void RunningSource::hand_over() {
  // A source that was given a connection has it even before its first frame.
  const bool is_connected = shared_.handover || shared_.status.status().state == SourceStatus::State::running;
  if (!is_connected || !is_live()) return;
  Log::pipeline().info("{}: keeping the connection for the next pipeline", source_.name);
  if (!shared_.handover)
    shared_.handover = std::make_unique<Handover>(outputs_->packets().shared_from_this());
  shared_.handover->give(outputs_->release_recorders());
  has_handed_over_ = true;
}

void RunningSource::drain() {
  Log::pipeline().info("{}: draining", source_.name);
  // EOS bypasses the reader, which may be waiting for its camera. Another thread sends it, as it needs the
  // pad's stream lock.
  const auto send = [](GstElement* /*element*/, gpointer sink) {
    gst_pad_send_event(GST_PAD(sink), gst_event_new_eos());
  };
  GstPad* const pad = pipeline_->parts().decoded;
  gst_element_call_async(GST_PAD_PARENT(pad), send, gst_object_ref(pad), gst_object_unref);
  draining_ = true;
  last_progress_ = Clock::now();
}

void RunningSource::stop_pipeline() {
  probes_->detach();
  if (!has_drained_) shared_.status.note_losses({{"steps", probes_->inside_steps()}}, {});
  // The steps of a run that has failed stop at different frames, and their state may be the cause.
  if (!has_drained_ && probes_->decoded() > 0) shared_.carried.clear();
  shared_.next_frame += probes_->decoded();
  // A stuck step may be the application's own callback, which must have returned before its pipeline is gone.
  if (!has_stuck_step_ || shared_.hooks.takes_frames) return pipeline_.reset();
  std::packaged_task teardown([pipeline = std::move(pipeline_)]() mutable { pipeline.reset(); });
  const std::future<void> done = teardown.get_future();
  std::thread(std::move(teardown)).detach();
  if (done.wait_for(max_teardown_time) == std::future_status::timeout)
    Log::pipeline().warning("{}: abandoning a pipeline with a stuck step", source_.name);
}

void RunningSource::finish_outputs(const std::stop_token& stop) {
  while (!outputs_->wait_for(poll_interval)) {
    if (stop.stop_requested() || outcome_.may_recover) outputs_->abandon_stuck_outputs();
    poll_outputs();
  }
  poll_outputs();
}

void RunningSource::note_failure(const std::string& problem) {
  if (outcome_.problem.empty()) outcome_.problem = problem;
}

}  // namespace ocellus::pipeline
