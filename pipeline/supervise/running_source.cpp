#include "pipeline/supervise/running_source.hpp"

#include <gst/base/gstbasesrc.h>
#include <unistd.h>

#include <cstring>
#include <utility>

#include "elements/meta/stream.hpp"
#include "elements/support/diagnosis.hpp"
#include "elements/support/launch.hpp"
#include "pipeline/build/launch.hpp"
#include "pipeline/outputs/video_files.hpp"
#include "pipeline/supervise/truncation.hpp"
#include "runtime/core/check.hpp"

namespace ocellus::pipeline {
namespace {

using namespace std::chrono_literals;

/// How often deadlines are looked at.
constexpr GstClockTime tick = 250 * GST_MSECOND;

/// How long a drain may go without a frame. After a failure, some output may never answer.
std::chrono::duration<double> drain_patience(const Source& source, bool has_failed) {
  if (has_failed) return 5s;
  std::chrono::duration<double> patience = 30s;
  for (const Output& output : source.outputs) {
    if (!output.writer || !output.writer->properties.contains("drain-timeout")) continue;
    patience += std::chrono::duration<double>(
        g_ascii_strtod(value_text(output.writer->properties.at("drain-timeout")).c_str(), nullptr));
  }
  return patience;
}

Ref<GstPad> pad_of(GstElement* pipeline, const std::string& element, const char* pad) {
  return Ref<GstPad>(gst_element_get_static_pad(child_of(pipeline, element).get(), pad));
}

/// Whether any element in it, at any depth, passes the test.
bool holds(GstElement* bin, bool (*test)(GstElement*)) {
  if (!GST_IS_BIN(bin)) return false;
  g_autoptr(GstIterator) elements = gst_bin_iterate_recurse(GST_BIN(bin));
  const auto compare = [](gconstpointer element, gconstpointer wanted) {
    return (*static_cast<const decltype(test)*>(wanted))(
               GST_ELEMENT(g_value_get_object(static_cast<const GValue*>(element))))
               ? 0
               : 1;
  };
  g_auto(GValue) found = G_VALUE_INIT;
  return gst_iterator_find_custom(elements, compare, &found, static_cast<gpointer>(&test)) != FALSE;
}

bool is_live_source(GstElement* element) {
  return GST_IS_BASE_SRC(element) && gst_base_src_is_live(GST_BASE_SRC(element));
}

/// The end of what such an element gives is the other side hanging up.
bool reads_remote_uri(GstElement* element) {
  const Ref<gchar> uri(GST_IS_URI_HANDLER(element) ? gst_uri_handler_get_uri(GST_URI_HANDLER(element))
                                                   : nullptr);
  return uri && std::ranges::none_of(std::array{"file:", "fd:", "appsrc:", "data:"},
                                     [&](const char* local) { return g_str_has_prefix(uri.get(), local); });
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

GstPadProbeReturn count_frame(GstPad* /*pad*/, GstPadProbeInfo* /*info*/, gpointer count) {
  ++*static_cast<std::atomic<std::int64_t>*>(count);
  return GST_PAD_PROBE_OK;
}

bool writes_video(const Source& source) { return std::ranges::any_of(source.outputs, &Output::is_video); }

}  // namespace

RunningSource::Outcome RunningSource::run(const std::stop_token& stop) {
  try {
    build();
    play(stop);
  } catch (const std::exception& error) {
    note_failure(error.what(), false);
  }
  // What ocellussrc gives up on, it has found to be a recording.
  outcome_.may_recover = !outcome_.problem.empty() && !stopped_ && shared_.reconnection.reconnect &&
                         is_live() && !(outcome_.is_sources_fault && source_.reconnects_itself());
  finish();
  return outcome_;
}

bool RunningSource::is_live() const {
  // When an application's frames come is its own affair, so they neither freeze nor are opened again.
  return (source_.is_remote() || has_live_element_) && !has_duration_ && !source_.is_pushed();
}

void RunningSource::build() {
  if (!source_.file().empty()) expect_readable(source_.file());
  check(std::ranges::count(source_.outputs, "window", &Output::kind) == 0 || g_getenv("DISPLAY") != nullptr ||
            g_getenv("WAYLAND_DISPLAY") != nullptr,
        "a window needs a desktop, but neither DISPLAY nor WAYLAND_DISPLAY is set");
  for (const std::filesystem::path& folder : video_folders(source_)) create_directories(folder);
  const bool is_tapped = shared_.hooks.wants_pictures && !source_.is_sound();
  const std::string redacted = is_tapped ? make_redacted_branch(source_) : "";

  pipeline_ = parse_launch(launch_line(source_));
  name_stream(pipeline_.get(), source_.name);
  reader_ = child_of(pipeline_.get(), source_name);
  has_live_element_ = holds(reader_.get(), is_live_source);
  decoded_ = pad_of(pipeline_.get(), decoded_name, "sink");
  begin_results_at(decoded_.get(), first_frame_);
  gst_pad_add_probe(decoded_.get(), GST_PAD_PROBE_TYPE_BUFFER, count_frame, &shared_.decoded_frames, nullptr);
  if (writes_video(source_))
    gst_pad_add_probe(decoded_.get(), GST_PAD_PROBE_TYPE_BUFFER, give_duration, nullptr, nullptr);
  for (std::size_t i = 0; i < source_.outputs.size(); ++i) {
    if (const Ref<GstElement> filter = child_of(pipeline_.get(), encoder_filter_name(i)))
      hold_to_first_frame(filter.get());
  }
  const Ref<GstPad> analysed = pad_of(pipeline_.get(), analysed_name, "sink");
  gst_pad_add_probe(analysed.get(), GST_PAD_PROBE_TYPE_BUFFER, on_analysed, this, nullptr);
  if (writes_video(source_))
    gst_pad_add_probe(analysed.get(), GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, end_if_empty, this, nullptr);
  if (is_tapped)
    shared_.tap.attach(redacted.empty() ? analysed.get() : pad_of(pipeline_.get(), redacted, "src").get());
  if (shared_.hooks.on_start) announce(analysed.get());
}

void RunningSource::announce(GstPad* analysed) const {
  const auto list = [&](std::vector<Step> steps, std::optional<std::size_t> branch,
                        std::vector<PipelineParts::Part>& parts) {
    if (branch && source_.outputs[*branch].writer) steps.push_back(*source_.outputs[*branch].writer);
    for (std::size_t i = 0; i < steps.size(); ++i) {
      if (steps[i].is_raw()) continue;
      parts.push_back({steps[i].name, steps[i].kind, child_of(pipeline_.get(), step_name(branch, i)).get()});
    }
  };
  PipelineParts parts{
      .source = source_.name, .pipeline = pipeline_.get(), .decoded = decoded_.get(), .analysed = analysed};
  list(source_.steps, {}, parts.steps);
  for (std::size_t i = 0; i < source_.outputs.size(); ++i) list(source_.outputs[i].steps, i, parts.outputs);
  shared_.hooks.on_start(parts);
}

void RunningSource::play(const std::stop_token& stop) {
  GstBus* const bus = GST_ELEMENT_BUS(pipeline_.get());
  const std::stop_callback wake(stop, [bus] {
    gst_bus_post(bus, gst_message_new_application(nullptr, gst_structure_new_empty("stop")));
  });
  GstStateChangeReturn started = gst_element_set_state(pipeline_.get(), GST_STATE_PAUSED);
  has_live_element_ |= started == GST_STATE_CHANGE_NO_PREROLL;
  if (started != GST_STATE_CHANGE_FAILURE)
    started = gst_element_set_state(pipeline_.get(), GST_STATE_PLAYING);
  last_progress_ = Clock::now();

  const bool has_failed = started == GST_STATE_CHANGE_FAILURE;
  while (!ended_) {
    const Ref<GstMessage> word(gst_bus_timed_pop(bus, has_failed && !draining_ ? 0 : tick));
    check(word || !has_failed || draining_, "the pipeline does not start");
    if (word) on_message(word.get());
    if (!ended_) follow_frames();
    if (ended_ || draining_ || has_failed || !stop.stop_requested()) continue;
    stopped_ = true;
    ended_ = !gst_pad_has_current_caps(decoded_.get());
    if (!ended_) drain_from(decoded_name);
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
  self.shared_.record.note_frame(position);
  ++self.frames_;
  return GST_PAD_PROBE_OK;
}

/// With no frame there is no video to finish, and mp4mux trips if it is stopped while it writes an empty one.
GstPadProbeReturn RunningSource::end_if_empty(GstPad* /*pad*/, GstPadProbeInfo* info, gpointer run) {
  const RunningSource& self = *static_cast<RunningSource*>(run);
  if (GST_EVENT_TYPE(GST_PAD_PROBE_INFO_EVENT(info)) != GST_EVENT_EOS || self.frames_ > 0)
    return GST_PAD_PROBE_OK;
  GstElement* const pipeline = self.pipeline_.get();
  gst_bus_post(GST_ELEMENT_BUS(pipeline), gst_message_new_eos(GST_OBJECT(pipeline)));
  return GST_PAD_PROBE_DROP;
}

void RunningSource::follow_frames() {
  const Clock::time_point now = Clock::now();
  if (const std::int64_t frames = frames_; std::exchange(frames_seen_, frames) != frames) {
    last_progress_ = now;
    if (!first_progress_) first_progress_ = now;
    outcome_.lasted = now - *first_progress_;
    // An output that cannot write fails on its first frames, and that is no return.
    if (!has_returned_ && !draining_ && outcome_.lasted >= 1s) {
      has_returned_ = true;
      shared_.record.note_return();
    }
    gint64 length = -1;
    if (!has_duration_ && gst_pad_peer_query_duration(decoded_.get(), GST_FORMAT_TIME, &length) &&
        length > 0) {
      has_duration_ = true;
      shared_.record.note_duration(static_cast<double>(length) / GST_SECOND);
    }
  } else if (draining_) {
    ended_ = now - last_progress_ > drain_patience(source_, !outcome_.problem.empty());
    if (ended_) note_failure("the outputs did not finish, so they may be incomplete", false);
  } else if (const std::string frozen = shared_.reconnection.frozen_after(now - last_progress_);
             !frozen.empty() && is_live() && !source_.reconnects_itself()) {
    check_source(frozen);
    ended_ = frames_ == 0;
    if (!ended_) drain_from(decoded_name);
  }
}

void RunningSource::on_message(GstMessage* word) {
  const bool is_news_of_camera = source_.reconnects_itself() && word->src == GST_OBJECT(reader_.get());
  switch (GST_MESSAGE_TYPE(word)) {
    case GST_MESSAGE_ERROR:
      on_error(word);
      // An error during preroll calls off the change to PLAYING, and the sinks would hold the drain up.
      if (draining_ && !ended_) gst_element_set_state(pipeline_.get(), GST_STATE_PLAYING);
      return;
    case GST_MESSAGE_WARNING:
      if (!is_news_of_camera) return shared_.record.log("warning: " + describe_complaint(word));
      has_returned_ = true;
      return shared_.record.note_loss(complaint_text(word));
    case GST_MESSAGE_INFO:
      if (is_news_of_camera) shared_.record.note_return();
      return;
    case GST_MESSAGE_LATENCY: gst_bin_recalculate_latency(GST_BIN(pipeline_.get())); return;
    case GST_MESSAGE_ELEMENT: return on_segment_closed(word);
    case GST_MESSAGE_EOS: return on_end_of_stream();
    default: return;
  }
}

void RunningSource::on_end_of_stream() {
  follow_frames();
  ended_ = true;
  if (stopped_ || source_.is_pushed()) return;
  const bool has_hung_up =
      shared_.reconnection.reconnect && is_live() && holds(reader_.get(), reads_remote_uri);
  check_source(has_hung_up ? "the stream ended" : "");
}

const Output* RunningSource::output_of(GstMessage* word) const {
  for (std::size_t i = 0; i < source_.outputs.size(); ++i) {
    const Ref<GstElement> last = child_of(pipeline_.get(), step_name(i, source_.outputs[i].steps.size()));
    if (last && gst_object_has_as_ancestor(word->src, GST_OBJECT(last.get()))) return &source_.outputs[i];
  }
  return nullptr;
}

void RunningSource::on_segment_closed(GstMessage* word) const {
  if (!gst_message_has_name(word, "splitmuxsink-fragment-closed")) return;
  const char* const file = gst_structure_get_string(gst_message_get_structure(word), "location");
  try {
    if (const Output* output = output_of(word); output != nullptr && file != nullptr)
      delete_old_segments(*output, file);
  } catch (const std::exception& error) {
    shared_.record.log(message("warning: {}", error.what()));
  }
}

void RunningSource::check_source(const std::string& complaint) {
  try {
    expect_whole_file(source_.file());
    check(complaint.empty(), "{}", complaint);
    check(frames_ > 0, "expected {}, found none", source_.is_sound() ? "sound" : "frames of video");
  } catch (const Error& error) {
    note_failure(message("{}: {}", address_of(source_), error.what()), true);
  }
}

void RunningSource::on_error(GstMessage* error) {
  const bool from_source = gst_object_has_as_ancestor(error->src, GST_OBJECT(reader_.get()));
  // Later errors are echoes of the first, and a source may object to being cut off.
  if (!outcome_.problem.empty() || (from_source && stopped_)) return;
  const Output* const output = output_of(error);
  if (from_source && (source_.reconnects_itself() || source_.is_pushed())) {
    note_failure(complaint_text(error), true);
  } else if (from_source) {
    const std::string memory =
        source_.uri.empty() ? describe_device_memory(pad_of(pipeline_.get(), raw_end_name, "src").get()) : "";
    check_source(!memory.empty()
                     ? memory
                     : describe_source_error(error, reader_.get(), source_.is_sound() ? "sound" : "video"));
  } else if (output != nullptr && output->is_video()) {
    note_failure(message("{}: cannot be written: {}", output->path.string(), complaint_text(error)), false);
  } else {
    note_failure(describe_complaint(error), false);
  }
  // A window that someone has closed is not to open again.
  stopped_ |= output != nullptr && output->kind == "window";
  // Frames that a source gave before it failed may all still be in the steps.
  ended_ = from_source ? shared_.decoded_frames == first_frame_ : frames_ == 0 || !writes_video(source_);
  if (!ended_) drain_from(from_source ? decoded_name : analysed_name);
}

void RunningSource::note_failure(const std::string& problem, bool is_sources_fault) {
  if (!outcome_.problem.empty()) return;
  outcome_.problem = problem;
  outcome_.is_sources_fault = is_sources_fault;
}

void RunningSource::drain_from(const char* element) {
  // Not through the source, which may be frozen; and not from this thread, as it waits for the frame in hand.
  const auto send = [](GstElement* receiver, gpointer /*unused*/) {
    g_autoptr(GstPad) pad = gst_element_get_static_pad(receiver, "sink");
    gst_pad_send_event(pad, gst_event_new_eos());
  };
  gst_element_call_async(child_of(pipeline_.get(), element).get(), send, nullptr, nullptr);
  draining_ = true;
  last_progress_ = Clock::now();
}

void RunningSource::finish() {
  if (pipeline_ == nullptr) return;
  gst_element_set_state(pipeline_.get(), GST_STATE_NULL);
  // A video with no frame would not play.
  for (const Output& output : source_.outputs) {
    std::error_code ignored;
    if (output.is_video() && output.segment == 0 && frames_ == 0 && is_regular_file(output.path, ignored)) {
      remove(output.path, ignored);
    }
  }
}

}  // namespace ocellus::pipeline
