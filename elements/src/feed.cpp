#include "elements/src/feed.hpp"

#include <gst/base/gstbasesink.h>
#include <gst/video/video.h>

#include <utility>

#include "elements/support/diagnosis.hpp"
#include "elements/support/errors.hpp"
#include "elements/support/launch.hpp"
#include "elements/support/logging.hpp"
#include "elements/support/passwords.hpp"

namespace ocellus {
namespace {

/// Enough to absorb network bursts. Beyond this a live stream drops its oldest frame, so that no delay builds
/// up.
constexpr std::size_t max_queued_frames = 8;

/// Advertises GstVideoMeta, so that the decoder need not copy each frame to remove its padding.
GstPadProbeReturn accept_padded_frames(GstPad* /*pad*/, GstPadProbeInfo* info, gpointer /*unused*/) {
  GstQuery* const query = GST_PAD_PROBE_INFO_QUERY(info);
  if (GST_QUERY_TYPE(query) != GST_QUERY_ALLOCATION) return GST_PAD_PROBE_OK;
  gst_query_add_allocation_meta(query, GST_VIDEO_META_API_TYPE, nullptr);
  return GST_PAD_PROBE_HANDLED;
}

bool has_live_upstream(GstPad* pad) {
  const Ref<GstQuery> query(gst_query_new_latency());
  gboolean live = FALSE;
  if (gst_pad_peer_query(pad, query.get())) gst_query_parse_latency(query.get(), &live, nullptr, nullptr);
  return live != FALSE;
}

bool has_known_size(GstElement* decoder) {
  g_autoptr(GstElement) source = nullptr;
  g_object_get(decoder, "source", &source, nullptr);
  gint64 bytes = -1;
  return source != nullptr && gst_element_query_duration(source, GST_FORMAT_BYTES, &bytes) && bytes > 0;
}

}  // namespace

bool is_file_uri(const std::string& uri) { return g_ascii_strncasecmp(uri.c_str(), "file:", 5) == 0; }

Feed::Feed(Settings settings, GstElement* element)
    : settings_(std::move(settings)),
      element_(element),
      is_recording_(is_file_uri(settings_.uri)),
      thread_(&Feed::keep_connected, this) {}

Feed::~Feed() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  connection_changed_.notify_all();
  thread_.join();
}

Feed::Decoded Feed::next() {
  std::unique_lock lock(mutex_);
  frames_changed_.wait(lock, [&] { return flushing_ || ended_ || !frames_.empty(); });
  if (flushing_) return {};
  if (frames_.empty()) {
    if (failure_) throw BusError(*failure_);
    return {};
  }
  Decoded frame = std::move(frames_.front());
  frames_.pop_front();
  frames_changed_.notify_all();
  return frame;
}

void Feed::set_flushing(bool flushing) {
  const std::scoped_lock lock(mutex_);
  flushing_ = flushing;
  frames_changed_.notify_all();
}

bool Feed::is_flushing() const {
  const std::scoped_lock lock(mutex_);
  return flushing_;
}

bool Feed::is_recording() const {
  const std::scoped_lock lock(mutex_);
  return is_recording_;
}

std::int64_t Feed::duration() const {
  const std::scoped_lock lock(mutex_);
  return duration_;
}

void Feed::keep_connected() {
  for (Backoff backoff(settings_);;) {
    const auto with_uri = [&](const std::string& text) {
      return without_passwords(settings_.uri + ": " + text);
    };
    std::optional<BusError> failure;
    try {
      run_connection();
    } catch (const BusError& error) {
      failure.emplace(error.code, with_uri(error.what()), error.where);
    } catch (const std::exception& error) {
      failure.emplace(bus_code_for(ErrorKind::read), with_uri(error.what()));
    }

    std::unique_lock lock(mutex_);
    if (stopping_) return;
    if (is_recording_ || !settings_.reconnect) {
      ended_ = true;
      failure_ = std::move(failure);
      frames_changed_.notify_all();
      return;
    }
    was_disconnected_ = true;
    const auto delay =
        backoff.next(connection_.last_frame - connection_.first_frame.value_or(connection_.last_frame));
    lock.unlock();
    if (!failure) failure.emplace(bus_code_for(ErrorKind::read), with_uri("the stream ended"));
    post_warning(element_, failure->code, failure->what(), failure->where);
    Log(element_).info("reconnecting in {:.2f} s", delay.count());
    lock.lock();
    if (connection_changed_.wait_for(lock, delay, [&] { return stopping_; })) return;
  }
}

void Feed::run_connection() {
  Log(element_).info("connecting to {}", settings_.uri);
  const Ref<GstElement> pipeline = make_pipeline();
  const Ref<GstElement> decoder = element_named(pipeline.get(), "decoder");
  std::unique_lock lock(mutex_);
  connection_ = {.decoder = decoder.get()};
  lock.unlock();
  const bool started = gst_element_set_state(pipeline.get(), GST_STATE_PLAYING) != GST_STATE_CHANGE_FAILURE;

  lock.lock();
  std::string problem =
      started || connection_.terminal_message ? wait_for_loss_locked(lock) : "it cannot be opened";
  const Ref<GstMessage> terminal_message = std::move(connection_.terminal_message);
  connection_.closing = true;
  frames_changed_.notify_all();
  lock.unlock();

  BusCode code = bus_code_for(ErrorKind::read);
  if (terminal_message && GST_MESSAGE_TYPE(terminal_message.get()) == GST_MESSAGE_ERROR) {
    problem = describe_source_error(terminal_message.get(), decoder.get(), "video");
    code = bus_code_of(terminal_message.get());
  }
  gst_element_set_state(pipeline.get(), GST_STATE_NULL);
  if (!problem.empty()) throw BusError(code, problem);
}

std::string Feed::wait_for_loss_locked(std::unique_lock<std::mutex>& lock) {
  while (!stopping_ && !connection_.terminal_message) {
    if (settings_.timeout == 0 || is_file_uri(settings_.uri)) {
      connection_changed_.wait(lock);
      continue;
    }
    if (connection_.blocked) connection_.last_frame = Clock::now();
    const std::chrono::duration<double> silence = Clock::now() - connection_.last_frame;
    if (std::string problem = settings_.describe_freeze(silence); !problem.empty()) return problem;
    connection_changed_.wait_for(lock, std::chrono::duration<double>(settings_.timeout) - silence);
  }
  return "";
}

Ref<GstElement> Feed::make_pipeline() {
  // Asking for plain video/x-raw makes a hardware decoder hand over frames that can be mapped.
  Ref<GstElement> pipeline = parse_launch(
      "uridecodebin name=decoder caps=video/x-raw(ANY) expose-all-streams=false ! videoconvert ! "
      "video/x-raw ! fakesink name=sink sync=false signal-handoffs=true enable-last-sample=false");
  const Ref<GstElement> decoder = element_named(pipeline.get(), "decoder");
  g_object_set(decoder.get(), "uri", settings_.uri.c_str(), nullptr);
  const auto on_source =
      +[](GstElement* /*decoder*/, GstElement* source, Feed* self) { self->set_up_source(source); };
  g_signal_connect(decoder.get(), "source-setup", G_CALLBACK(on_source), this);

  const Ref<GstElement> sink = element_named(pipeline.get(), "sink");
  const auto on_frame = +[](GstElement* receiver, GstBuffer* buffer, GstPad* pad, Feed* self) {
    guarded(receiver, [&] { self->on_frame_decoded(receiver, buffer, pad); });
  };
  g_signal_connect(sink.get(), "handoff", G_CALLBACK(on_frame), this);
  gst_pad_add_probe(GST_BASE_SINK_PAD(sink.get()), GST_PAD_PROBE_TYPE_QUERY_DOWNSTREAM, accept_padded_frames,
                    nullptr, nullptr);

  const auto on_message = [](GstBus* /*bus*/, GstMessage* bus_message, gpointer feed) {
    Ref<GstMessage> owned(bus_message);
    if ((GST_MESSAGE_TYPE(bus_message) & (GST_MESSAGE_ERROR | GST_MESSAGE_EOS)) == 0) return GST_BUS_DROP;
    Feed& self = *static_cast<Feed*>(feed);
    const std::scoped_lock lock(self.mutex_);
    if (!self.connection_.terminal_message && !self.connection_.closing)
      self.connection_.terminal_message.swap(owned);
    self.connection_changed_.notify_all();
    return GST_BUS_DROP;
  };
  gst_bus_set_sync_handler(GST_ELEMENT_BUS(pipeline.get()), on_message, this, nullptr);
  return pipeline;
}

void Feed::set_up_source(GstElement* source) const {
  const std::string_view type = G_OBJECT_TYPE_NAME(source);
  // Disable souphttpsrc's own retries, which would hide a lost connection.
  if (type == "GstSoupHTTPSrc") g_object_set(source, "retries", 0, "timeout", 0U, nullptr);
  if (type != "GstRTSPSrc") return;
  g_object_set(source, "latency", static_cast<guint>(settings_.latency), nullptr);
  gst_util_set_object_arg(G_OBJECT(source), "protocols",
                          settings_.transport == Transport::tcp ? "tcp" : "udp+udp-mcast");
}

/// Finds out whether the source is live. Only from the first frame on can the whole inner pipeline answer
/// queries.
void Feed::on_first_frame(GstElement* sink, GstPad* pad) {
  const bool live = has_live_upstream(pad);
  gint64 length = -1;
  if (!live) gst_pad_peer_query_duration(pad, GST_FORMAT_TIME, &length);
  const bool recording =
      is_file_uri(settings_.uri) || (!live && (length > 0 || has_known_size(connection_.decoder)));
  // A live stream that arrives in chunks, such as HLS, is paced by syncing to the clock.
  gst_base_sink_set_sync(GST_BASE_SINK(sink), static_cast<gboolean>(!live && !recording));
  const Ref<GstCaps> caps(gst_pad_get_current_caps(pad));
  Log(element_).info("connected to a {}: {}", recording ? "recording" : "live stream",
                     Ref<gchar>(gst_caps_to_string(caps.get())).get());

  const std::scoped_lock lock(mutex_);
  connection_.first_frame = Clock::now();
  is_recording_ = recording;
  duration_ = length > 0 ? length : -1;
}

void Feed::post_recovery() {
  std::unique_lock lock(mutex_);
  if (!std::exchange(was_disconnected_, false)) return;
  lock.unlock();
  post_info(element_, {GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_FAILED}, "frames are coming again");
}

void Feed::on_frame_decoded(GstElement* sink, GstBuffer* buffer, GstPad* pad) {
  std::unique_lock lock(mutex_);
  const bool is_first = !connection_.first_frame;
  lock.unlock();
  if (is_first) on_first_frame(sink, pad);
  if (const std::string problem = describe_oversize(pad); !problem.empty())
    fail_as(ErrorKind::format, "{}", problem);
  if (is_first) post_recovery();
  Ref<GstCaps> caps(gst_pad_get_current_caps(pad));
  const GstClockTime running_time =
      gst_segment_to_running_time(&GST_BASE_SINK(sink)->segment, GST_FORMAT_TIME, buffer->pts);
  const GstClockTime now = gst_element_get_current_running_time(element_);

  lock.lock();
  connection_.blocked = true;
  frames_changed_.wait(
      lock, [&] { return !is_recording_ || connection_.closing || frames_.size() < max_queued_frames; });
  connection_.blocked = false;
  connection_.last_frame = Clock::now();
  if (frames_.size() >= max_queued_frames) {
    Log(element_).debug("dropping the oldest of {} frames that downstream has not taken", frames_.size());
    frames_.pop_front();
  }
  frames_.push_back({.buffer = Ref<GstBuffer>(gst_buffer_ref(buffer)),
                     .caps = std::move(caps),
                     .time = is_recording_ ? running_time : retimestamp_locked(running_time, now),
                     .is_first = is_first});
  frames_changed_.notify_all();
}

/// Maps a live frame's time to the element's running time. Frames keep the source's spacing, unless that
/// would put them ahead of the clock, as after a late first frame, or far behind it. The result always
/// increases.
GstClockTime Feed::retimestamp_locked(GstClockTime running_time, GstClockTime now) {
  constexpr GstClockTimeDiff max_lag = GST_SECOND;
  GstClockTime time = GST_CLOCK_TIME_IS_VALID(now) ? now : 0;
  if (GST_CLOCK_TIME_IS_VALID(running_time)) {
    const GstClockTimeDiff offset = GST_CLOCK_DIFF(running_time, time);
    const GstClockTimeDiff lag = offset - connection_.offset.value_or(offset);
    if (lag <= 0 || lag > max_lag) {
      connection_.offset = offset;
    } else {
      time -= std::min(time, static_cast<GstClockTime>(lag));
    }
  }
  return latest_ = std::max(time, latest_ + GST_MSECOND);
}

}  // namespace ocellus
