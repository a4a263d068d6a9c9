#include "pipeline/running_source.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "elements/base/diagnosis.hpp"
#include "elements/base/passwords.hpp"
#include "elements/base/stream.hpp"
#include "pipeline/launch.hpp"
#include "pipeline/truncation.hpp"
#include "runtime/core/check.hpp"

namespace ocellus::pipeline {
namespace {

using namespace std::chrono_literals;

/// How long a drain may go without a frame. After a failure, some output may never answer.
constexpr auto patience_on_stop = 30s;
constexpr auto patience_on_failure = 5s;

GstPad* sink_pad_of(GstElement* pipeline, const char* name) {
  g_autoptr(GstElement) element = gst_bin_get_by_name(GST_BIN(pipeline), name);
  return gst_element_get_static_pad(element, "sink");
}

std::string address_of(const Source& source) {
  if (source.uri.empty()) return source.launch;
  return source.file().empty() ? source.uri : source.file().string();
}

/// Asked before the outputs are opened, so that a mistyped path does not wipe earlier results.
void expect_readable(const std::filesystem::path& file) {
  if (access(file.c_str(), R_OK) != 0) fail("{}: {}", file.string(), std::strerror(errno));
  check(!is_directory(file), "{}: expected a file, found a folder", file.string());
}

/// A picture has no duration, and a video of one such frame would have nothing to play.
GstPadProbeReturn give_duration(GstPad* /*pad*/, GstPadProbeInfo* info, gpointer /*unused*/) {
  GstBuffer* buffer = gst_buffer_make_writable(GST_PAD_PROBE_INFO_BUFFER(info));
  if (!GST_BUFFER_DURATION_IS_VALID(buffer) || buffer->duration == 0) buffer->duration = GST_SECOND / 25;
  info->data = buffer;
  return GST_PAD_PROBE_OK;
}

bool writes_video(const Source& source) {
  return std::ranges::count(source.outputs, Output::Kind::video, &Output::kind) > 0;
}

}  // namespace

RunningSource::RunningSource(Source source, Log log) : source_(std::move(source)), log_(std::move(log)) {
  try {
    start();
  } catch (const std::exception& error) {
    note_failure(error.what());
    end();
  }
}

RunningSource::~RunningSource() {
  if (!ended()) end();
}

void RunningSource::start() {
  if (!source_.file().empty()) expect_readable(source_.file());
  for (const Output& output : source_.outputs) {
    if (output.path.has_parent_path()) create_directories(output.path.parent_path());
  }
  pipeline_ = parse_launch(launch_line(source_));
  name_stream(pipeline_.get(), source_.name);
  g_autoptr(GstPad) decoded = sink_pad_of(pipeline_.get(), decoded_name);
  begin_results_at(decoded);
  if (writes_video(source_))
    gst_pad_add_probe(decoded, GST_PAD_PROBE_TYPE_BUFFER, give_duration, nullptr, nullptr);
  g_autoptr(GstPad) analysed = sink_pad_of(pipeline_.get(), analysed_name);
  gst_pad_add_probe(analysed, GST_PAD_PROBE_TYPE_BUFFER, on_analysed, this, nullptr);
  if (gst_element_set_state(pipeline_.get(), GST_STATE_PLAYING) != GST_STATE_CHANGE_FAILURE) return;
  service();
  check(ended(), "the pipeline does not start");
}

GstPadProbeReturn RunningSource::on_analysed(GstPad* pad, GstPadProbeInfo* info, gpointer stream) {
  RunningSource& self = *static_cast<RunningSource*>(stream);
  const GstBuffer* buffer = GST_PAD_PROBE_INFO_BUFFER(info);
  ++self.frames_;
  g_autoptr(GstEvent) event = gst_pad_get_sticky_event(pad, GST_EVENT_SEGMENT, 0);
  const GstSegment* segment = nullptr;
  if (event != nullptr) gst_event_parse_segment(event, &segment);
  if (segment != nullptr && segment->format == GST_FORMAT_TIME) {
    const GstClockTime start = gst_segment_to_stream_time(segment, GST_FORMAT_TIME, buffer->pts);
    const GstClockTime length = GST_BUFFER_DURATION_IS_VALID(buffer) ? buffer->duration : 0;
    if (GST_CLOCK_TIME_IS_VALID(start)) self.position_ = static_cast<std::int64_t>(start + length);
  }
  return GST_PAD_PROBE_OK;
}

int RunningSource::descriptor() const {
  GPollFD poll{.fd = -1};
  if (!ended()) gst_bus_get_pollfd(GST_ELEMENT_BUS(pipeline_.get()), &poll);
  return poll.fd;
}

void RunningSource::service() {
  while (!ended()) {
    g_autoptr(GstMessage) next = gst_bus_pop(GST_ELEMENT_BUS(pipeline_.get()));
    if (next == nullptr) break;
    switch (GST_MESSAGE_TYPE(next)) {
      case GST_MESSAGE_ERROR: on_error(next); break;
      case GST_MESSAGE_WARNING:
        log_(without_passwords(message("{}: warning: {}", source_.name, describe_complaint(next))));
        break;
      case GST_MESSAGE_LATENCY: gst_bin_recalculate_latency(GST_BIN(pipeline_.get())); break;
      case GST_MESSAGE_EOS:
        if (!stopped_) check_source("");
        end();
        break;
      default: break;
    }
  }
  if (ended() || !deadline_) return;
  if (frames_at_deadline_ != frames_) {
    renew_deadline();
  } else if (Clock::now() > *deadline_) {
    note_failure("the outputs did not finish, so they may be incomplete");
    end();
  }
}

void RunningSource::check_source(const std::string& complaint) {
  try {
    expect_whole_file(source_.file());
    check(complaint.empty(), "{}", complaint);
    check(frames_ > 0, "expected {}, found none", source_.is_sound() ? "sound" : "frames of video");
  } catch (const Error& error) {
    note_failure(message("{}: {}", address_of(source_), error.what()));
  }
}

void RunningSource::on_error(GstMessage* error) {
  g_autoptr(GstElement) source = gst_bin_get_by_name(GST_BIN(pipeline_.get()), source_name);
  const bool from_source = gst_object_has_as_ancestor(GST_MESSAGE_SRC(error), GST_OBJECT(source));
  // Later errors are echoes of the first, and a source may object to being cut off.
  if (!error_.empty() || (from_source && stopped_)) return;
  if (from_source) {
    check_source(describe_source_error(error, source, source_.is_sound() ? "sound" : "video"));
  } else {
    note_failure(describe_complaint(error));
  }
  if (frames_ > 0 && (from_source || writes_video(source_))) {
    drain_from(from_source ? decoded_name : analysed_name);
  } else {
    end();
  }
}

void RunningSource::note_failure(const std::string& problem) {
  if (!error_.empty()) return;
  error_ = without_passwords(problem);
  log_(message("{}: {}", source_.name, error_));
}

void RunningSource::stop() {
  if (ended() || std::exchange(stopped_, true) || deadline_) return;
  g_autoptr(GstPad) decoded = sink_pad_of(pipeline_.get(), decoded_name);
  if (gst_pad_has_current_caps(decoded)) {
    drain_from(decoded_name);
  } else {
    end();
  }
}

void RunningSource::drain_from(const char* element) {
  // Not through the source, which may be frozen; and not from this thread, as it waits for the frame in hand.
  g_autoptr(GstElement) target = gst_bin_get_by_name(GST_BIN(pipeline_.get()), element);
  const auto send = [](GstElement* receiver, gpointer /*unused*/) {
    g_autoptr(GstPad) pad = gst_element_get_static_pad(receiver, "sink");
    gst_pad_send_event(pad, gst_event_new_eos());
  };
  gst_element_call_async(target, send, nullptr, nullptr);
  renew_deadline();
}

void RunningSource::renew_deadline() {
  frames_at_deadline_ = frames_;
  deadline_ = Clock::now() + (error_.empty() ? patience_on_stop : patience_on_failure);
}

void RunningSource::end() {
  ended_ = Clock::now();
  if (pipeline_ == nullptr) return;
  gst_element_set_state(pipeline_.get(), GST_STATE_NULL);
  pipeline_.reset();
  // A video with no frame would not play.
  for (const Output& output : source_.outputs) {
    std::error_code ignored;
    if (output.kind == Output::Kind::video && frames_ == 0 && is_regular_file(output.path, ignored)) {
      remove(output.path, ignored);
    }
  }
}

SourceStatus RunningSource::status() const {
  const std::chrono::duration<double> elapsed = (ended() ? ended_ : Clock::now()) - started_;
  SourceStatus status{.name = source_.name,
                      .ended = ended(),
                      .error = error_,
                      .frames = frames_,
                      .position = static_cast<double>(position_) / GST_SECOND,
                      .elapsed = elapsed.count()};
  if (ended() || status.frames == 0) return status;
  g_autoptr(GstPad) decoded = sink_pad_of(pipeline_.get(), decoded_name);
  if (gint64 length = -1; gst_pad_peer_query_duration(decoded, GST_FORMAT_TIME, &length) && length > 0) {
    status.duration = static_cast<double>(length) / GST_SECOND;
  }
  return status;
}

}  // namespace ocellus::pipeline
