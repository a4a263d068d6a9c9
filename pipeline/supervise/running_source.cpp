#include "pipeline/supervise/running_source.hpp"

#include <utility>

#include "elements/meta/stream.hpp"
#include "elements/support/diagnosis.hpp"
#include "elements/support/logging.hpp"
#include "pipeline/build/monitor_branch.hpp"
#include "pipeline/outputs/video_files.hpp"
#include "pipeline/supervise/failure_reasons.hpp"
#include "pipeline/supervise/liveness.hpp"

namespace ocellus::pipeline {
namespace {

using namespace std::chrono_literals;

constexpr GstClockTime deadline_poll_interval = 250 * GST_MSECOND;

/// How long a drain may go without a frame. It is short after a failure, as a broken output may hang.
std::chrono::duration<double> drain_timeout(const Source& source, bool has_failed) {
  if (has_failed) return 5s;
  std::chrono::duration<double> timeout = 30s;
  for (const Output& output : source.outputs) {
    if (!output.writer || !output.writer->properties.contains("drain-timeout")) continue;
    timeout += std::chrono::duration<double>(
        g_ascii_strtod(value_text(output.writer->properties.at("drain-timeout")).c_str(), nullptr));
  }
  return timeout;
}

GstPadProbeReturn count_frame(GstPad* /*pad*/, GstPadProbeInfo* /*info*/, gpointer count) {
  ++*static_cast<std::atomic<std::int64_t>*>(count);
  return GST_PAD_PROBE_OK;
}

}  // namespace

RunningSource::Outcome RunningSource::run(const std::stop_token& stop) {
  try {
    build();
    play(stop);
  } catch (const std::exception& error) {
    note_failure(error.what(), false);
  }
  // ocellussrc gives up only on a source that turned out to be a recording.
  outcome_.may_recover = !outcome_.problem.empty() && !stopped_ && shared_.reconnection.reconnect &&
                         is_live() && !(outcome_.is_sources_fault && source_.reconnects_itself());
  const bool was_built = pipeline_.has_value();
  pipeline_.reset();
  if (was_built && frames_ == 0) delete_empty_videos(source_);
  return outcome_;
}

bool RunningSource::is_live() const {
  // An application decides when it pushes frames, so a pushed source neither freezes nor is reopened.
  return (source_.is_remote() || has_live_element_) && !has_duration_ && !source_.is_pushed();
}

void RunningSource::build() {
  expect_readable_file(source_);
  const bool is_tapped = shared_.hooks.wants_frames && !source_.is_audio();
  const std::string redacted = is_tapped ? make_redacted_branch(source_) : "";

  const SourcePipeline& pipeline = pipeline_.emplace(source_, first_frame_);
  has_live_element_ = has_live_source(pipeline.reader());
  gst_pad_add_probe(pipeline.decoded(), GST_PAD_PROBE_TYPE_BUFFER, count_frame, &shared_.decoded_frames,
                    nullptr);
  gst_pad_add_probe(pipeline.analysed(), GST_PAD_PROBE_TYPE_BUFFER, on_analysed, this, nullptr);
  if (source_.writes_video())
    gst_pad_add_probe(pipeline.analysed(), GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, end_if_empty, this, nullptr);
  if (is_tapped)
    shared_.tap.attach(redacted.empty() ? pipeline.analysed() : pipeline.pad_of(redacted, "src").get());
  if (shared_.hooks.on_start) shared_.hooks.on_start(pipeline.parts());
}

void RunningSource::play(const std::stop_token& stop) {
  GstBus* const bus = pipeline_->bus();
  const std::stop_callback wake(stop, [bus] {
    gst_bus_post(bus, gst_message_new_application(nullptr, gst_structure_new_empty("stop")));
  });
  GstStateChangeReturn started = gst_element_set_state(pipeline_->get(), GST_STATE_PAUSED);
  has_live_element_ |= started == GST_STATE_CHANGE_NO_PREROLL;
  if (started != GST_STATE_CHANGE_FAILURE)
    started = gst_element_set_state(pipeline_->get(), GST_STATE_PLAYING);
  last_progress_ = Clock::now();

  const bool has_failed = started == GST_STATE_CHANGE_FAILURE;
  while (!ended_) {
    const Ref<GstMessage> message(
        gst_bus_timed_pop(bus, has_failed && !draining_ ? 0 : deadline_poll_interval));
    check(message || !has_failed || draining_, "the pipeline does not start");
    if (message) on_message(message.get());
    if (!ended_) check_progress();
    if (ended_ || draining_ || has_failed || !stop.stop_requested()) continue;
    stopped_ = true;
    ended_ = !gst_pad_has_current_caps(pipeline_->decoded());
    if (!ended_) drain_from(pipeline_->decoded());
  }
}

GstPadProbeReturn RunningSource::on_analysed(GstPad* pad, GstPadProbeInfo* info, gpointer run) {
  RunningSource& self = *static_cast<RunningSource*>(run);
  GstBuffer* const buffer = GST_PAD_PROBE_INFO_BUFFER(info);
  std::optional<double> position;
  if (const auto start = stream_time(*gst_sample_get_segment(sample_at(pad, buffer).get()), buffer)) {
    const GstClockTime length = GST_BUFFER_DURATION_IS_VALID(buffer) ? buffer->duration : 0;
    position = static_cast<double>(*start + length) / GST_SECOND;
  }
  self.shared_.status.note_frame(position);
  ++self.frames_;
  return GST_PAD_PROBE_OK;
}

/// Keeps EOS from the muxers if no frame came: mp4mux crashes if it is stopped while writing an empty file.
GstPadProbeReturn RunningSource::end_if_empty(GstPad* pad, GstPadProbeInfo* info, gpointer run) {
  const RunningSource& self = *static_cast<RunningSource*>(run);
  if (GST_EVENT_TYPE(GST_PAD_PROBE_INFO_EVENT(info)) != GST_EVENT_EOS || self.frames_ > 0)
    return GST_PAD_PROBE_OK;
  GstObject* const pipeline = GST_OBJECT_PARENT(GST_OBJECT_PARENT(pad));
  gst_bus_post(GST_ELEMENT_BUS(pipeline), gst_message_new_eos(pipeline));
  return GST_PAD_PROBE_DROP;
}

void RunningSource::check_progress() {
  if (const std::int64_t frames = frames_; std::exchange(frames_seen_, frames) != frames)
    return on_new_frames();
  const Clock::duration idle_time = Clock::now() - last_progress_;
  if (draining_) {
    ended_ = idle_time > drain_timeout(source_, !outcome_.problem.empty());
    if (ended_) note_failure("the outputs did not finish, so they may be incomplete", false);
  } else if (const std::string frozen = shared_.reconnection.describe_freeze(idle_time);
             !frozen.empty() && is_live() && !source_.reconnects_itself()) {
    note_failure(source_failure(source_, frozen, frames_ > 0), true);
    ended_ = frames_ == 0;
    if (!ended_) drain_from(pipeline_->decoded());
  }
}

void RunningSource::on_new_frames() {
  last_progress_ = Clock::now();
  if (!first_progress_) first_progress_ = last_progress_;
  outcome_.lasted = last_progress_ - *first_progress_;
  // Report recovery only after 1 s of frames: a broken output fails sooner.
  if (!has_recovered_ && !draining_ && outcome_.lasted >= 1s) {
    has_recovered_ = true;
    shared_.status.note_recovery();
  }
  gint64 length = -1;
  if (!has_duration_ && gst_pad_peer_query_duration(pipeline_->decoded(), GST_FORMAT_TIME, &length) &&
      length > 0) {
    has_duration_ = true;
    shared_.status.note_duration(static_cast<double>(length) / GST_SECOND);
  }
}

void RunningSource::on_message(GstMessage* message) {
  // ocellussrc posts a warning when it loses its camera, and an info message when it has it back.
  const bool is_about_connection =
      source_.reconnects_itself() && message->src == GST_OBJECT(pipeline_->reader());
  switch (GST_MESSAGE_TYPE(message)) {
    case GST_MESSAGE_ERROR:
      on_error(message);
      // An error during preroll cancels the change to PLAYING, and paused sinks would block the drain.
      if (draining_ && !ended_) gst_element_set_state(pipeline_->get(), GST_STATE_PLAYING);
      return;
    case GST_MESSAGE_WARNING:
      if (!is_about_connection) return shared_.status.report("warning: " + describe_bus_error(message));
      has_recovered_ = true;
      return shared_.status.note_reconnecting(bus_error_text(message));
    case GST_MESSAGE_INFO:
      if (is_about_connection) shared_.status.note_recovery();
      return;
    case GST_MESSAGE_LATENCY: gst_bin_recalculate_latency(GST_BIN(pipeline_->get())); return;
    case GST_MESSAGE_ELEMENT: return on_element_message(message);
    case GST_MESSAGE_EOS: return on_end_of_stream();
    default: return;
  }
}

void RunningSource::on_end_of_stream() {
  check_progress();
  ended_ = true;
  if (stopped_ || source_.is_pushed()) return;
  const bool has_hung_up =
      shared_.reconnection.reconnect && is_live() && has_remote_source(pipeline_->reader());
  note_failure(source_failure(source_, has_hung_up ? "the stream ended" : "", frames_ > 0), true);
}

void RunningSource::on_element_message(GstMessage* message) const {
  if (!gst_message_has_name(message, "splitmuxsink-fragment-closed")) return;
  const char* const file = gst_structure_get_string(gst_message_get_structure(message), "location");
  try {
    if (const Output* output = pipeline_->output_of(message); output != nullptr && file != nullptr)
      delete_old_segments(*output, file);
  } catch (const std::exception& error) {
    shared_.status.report(std::string("warning: ") + error.what());
  }
}

void RunningSource::on_error(GstMessage* error) {
  const bool from_source = gst_object_has_as_ancestor(error->src, GST_OBJECT(pipeline_->reader()));
  // Later errors follow from the first, and a source may post one when it is stopped.
  if (!outcome_.problem.empty() || (from_source && stopped_)) return;
  note_failure(from_source ? reader_failure(source_, *pipeline_, error, frames_ > 0)
                           : element_failure(*pipeline_, error),
               from_source);
  // A window that the user has closed must not open again.
  const Output* const output = pipeline_->output_of(error);
  stopped_ |= output != nullptr && output->kind == "window";
  // The frames that a source gave before it failed may all still be in the steps.
  ended_ = from_source ? shared_.decoded_frames == first_frame_ : frames_ == 0 || !source_.writes_video();
  if (!ended_) drain_from(from_source ? pipeline_->decoded() : pipeline_->analysed());
}

void RunningSource::note_failure(const std::string& problem, bool is_sources_fault) {
  if (problem.empty() || !outcome_.problem.empty()) return;
  outcome_.problem = problem;
  outcome_.is_sources_fault = is_sources_fault;
}

void RunningSource::drain_from(GstPad* pad) {
  Log::pipeline().info("{}: draining", source_.name);
  // EOS bypasses the source, which may be frozen. Another thread sends it, as it waits for the stream lock.
  const auto send = [](GstElement* /*element*/, gpointer sink) {
    gst_pad_send_event(GST_PAD(sink), gst_event_new_eos());
  };
  gst_element_call_async(GST_PAD_PARENT(pad), send, gst_object_ref(pad), gst_object_unref);
  draining_ = true;
  last_progress_ = Clock::now();
}

}  // namespace ocellus::pipeline
