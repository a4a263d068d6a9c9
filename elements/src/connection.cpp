#include "elements/src/connection.hpp"

#include <gst/video/video.h>

#include <algorithm>
#include <thread>
#include <utility>

#include "elements/src/callbacks.hpp"
#include "elements/src/packet_reader.hpp"
#include "elements/support/diagnosis.hpp"
#include "elements/support/video/colorimetry.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {
namespace {

/// Advertises GstVideoMeta, so that the decoder need not copy each frame to remove its padding.
GstPadProbeReturn accept_padded_frames(GstPadProbeInfo* info) {
  GstQuery* const query = GST_PAD_PROBE_INFO_QUERY(info);
  if (GST_QUERY_TYPE(query) != GST_QUERY_ALLOCATION) return GST_PAD_PROBE_OK;
  gst_query_add_allocation_meta(query, GST_VIDEO_META_API_TYPE, nullptr);
  return GST_PAD_PROBE_HANDLED;
}

/// Messages are handled as they are posted, so the bus needs no queue, and none of a queue's descriptors.
void handle_messages(GstElement* pipeline, GstBusSyncHandler handler, gpointer data) {
  const Ref<GstBus> bus(
      GST_BUS(gst_object_ref_sink(g_object_new(GST_TYPE_BUS, "enable-async", FALSE, nullptr))));
  gst_bus_set_sync_handler(bus.get(), handler, data, nullptr);
  gst_pipeline_set_auto_flush_bus(GST_PIPELINE(pipeline), FALSE);
  gst_element_set_bus(pipeline, bus.get());
}

}  // namespace

std::shared_ptr<Connection> Connection::open(Setup setup) {
  auto connection = std::make_shared<Connection>(std::move(setup));
  std::thread(&Connection::run, connection).detach();
  return connection;
}

Connection::Status Connection::wait_for_change(Clock::duration time, const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, stop, time, [&] { return has_changed_; });
  has_changed_ = false;
  Status status = status_;
  status.is_busy = is_busy_;
  status.activity_count = activity_count_;
  status.frames = frames_;
  return status;
}

std::vector<Ref<GstMessage>> Connection::take_warnings() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(warnings_, {});
}

bool Connection::wait_until_closed(Clock::duration time, const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  return changed_.wait_for(lock, stop, time, [&] { return is_closed_; });
}

void Connection::run() {
  try {
    play();
  } catch (const std::exception& error) {
    const ErrorOrigin origin = origin_of(error, {ErrorKind::read, SourceLocation::current()});
    note_failure({bus_code_for(origin.kind), error.what(), origin.where});
  }
  upright_.reset();
  tap_.reset();
  report([&](Status& /*status*/) { is_closed_ = true; });
}

void Connection::play() {
  if (setup_.packets) tap_.emplace(setup_.packets, closing_.get_token(), setup_.settings.start());
  // Until the first frame, any data counts as activity. Later only the wanted stream's packets do, so that
  // audio, say, cannot hide frozen video.
  DecodePipeline decoding(setup_.settings, setup_.decodes, setup_.replays,
                          {.on_data = [this] { activity_count_ += frames_ == 0 ? 1 : 0; },
                           .on_packet = [this] { ++activity_count_; },
                           .on_decoder_input = std::bind_front(&Connection::on_decoder_input, this),
                           .on_picture = [this](StillPicture& picture) { on_picture(picture); },
                           .on_undecodable = [this](std::uint64_t frames) { on_undecodable(frames); },
                           .is_redundant = std::bind_front(&Connection::is_redundant, this)});
  decoding_ = &decoding;
  GstElement* const pipeline = decoding.pipeline();
  const auto on_bus = [](GstBus* /*bus*/, GstMessage* message, gpointer self) {
    static_cast<Connection*>(self)->on_message(Ref<GstMessage>(message).get());
    return GST_BUS_DROP;
  };
  handle_messages(pipeline, on_bus, this);
  for (const Ref<GstContext>& context : setup_.contexts) gst_element_set_context(pipeline, context.get());
  add_probe(decoding.output(), GST_PAD_PROBE_TYPE_QUERY_DOWNSTREAM, accept_padded_frames);
  add_probe(decoding.output(), GST_PAD_PROBE_TYPE_BUFFER | GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM,
            [this](GstPadProbeInfo* info) { return on_output(info); });
  const bool is_remote = !setup_.settings.uri.empty() || has_remote_source(pipeline);
  std::error_code ignored;
  const bool may_pause =
      !setup_.channel->status().is_live && !is_regular_file(setup_.settings.file(), ignored);
  report([&](Status& status) {
    status.is_remote = is_remote;
    status.may_pause = may_pause;
  });

  if (gst_element_set_state(pipeline, GST_STATE_PLAYING) == GST_STATE_CHANGE_FAILURE)
    note_failure({bus_code_for(ErrorKind::read), "it cannot be opened"});
  std::unique_lock lock(mutex_);
  changed_.wait(lock, closing_.get_token(), [] { return false; });
}

void Connection::on_message(GstMessage* message) {
  constexpr std::size_t max_warnings = 16;
  if (closing_.stop_requested()) return;
  switch (GST_MESSAGE_TYPE(message)) {
    case GST_MESSAGE_ERROR: return note_failure({bus_code_of(message), decoding_->describe_error(message)});
    case GST_MESSAGE_ELEMENT: return decoding_->follow_element_message(message);
    case GST_MESSAGE_QOS: return follow_qos_message(message);
    case GST_MESSAGE_WARNING:
      return report([&](Status& /*status*/) {
        if (warnings_.size() < max_warnings) warnings_.emplace_back(gst_message_ref(message));
      });
    default: return;
  }
}

/// Keeps buffers, gaps and EOS from the sink, where they would wait in preroll, so frames flow in any state.
GstPadProbeReturn Connection::on_output(GstPadProbeInfo* info) {
  if (GST_IS_BUFFER(info->data)) {
    Ref<GstBuffer> buffer(GST_PAD_PROBE_INFO_BUFFER(info));
    guarded(decoding_->pipeline(), [&] { on_frame(std::move(buffer)); });
    return GST_PAD_PROBE_HANDLED;
  }
  GstEvent* const event = GST_PAD_PROBE_INFO_EVENT(info);
  switch (GST_EVENT_TYPE(event)) {
    case GST_EVENT_SEGMENT: gst_event_copy_segment(event, &segment_); return GST_PAD_PROBE_OK;
    case GST_EVENT_TAG: upright_.follow_tags(event); return GST_PAD_PROBE_OK;
    case GST_EVENT_EOS: report([](Status& status) { status.has_ended = true; }); break;
    case GST_EVENT_GAP: break;
    default: return GST_PAD_PROBE_OK;
  }
  gst_event_unref(event);
  return GST_PAD_PROBE_HANDLED;
}

void Connection::on_decoder_input(GstPad* pad, GstBuffer* buffer) {
  // Whether a URL is a recording is known only from its first frame on.
  const bool is_undecided = frames_ == 0;
  const bool is_live = setup_.channel->status().is_live;
  if (buffer != nullptr && setup_.decodes && (is_undecided || !is_live)) {
    if (const Ref<GstCaps> caps{gst_pad_get_current_caps(pad)})
      digest_.add_packet(buffer, caps.get(), PacketReader::start_of_picture(buffer, caps.get()));
  }
  if (!tap_) return;
  // A recording waits for a slow disk, and is not frozen meanwhile.
  const bool was_busy = is_live || is_busy_.exchange(true);
  buffer != nullptr ? tap_->push(pad, buffer, is_live) : tap_->drain();
  if (!was_busy) is_busy_ = false;
}

/// The frame has been copied already. A chunked stream is paced here, and a recording by its channel.
void Connection::on_undecoded_frame(Ref<GstBuffer> buffer) {
  DecodedFrame frame{.buffer = std::move(buffer),
                     .caps = Ref<GstCaps>(gst_pad_get_current_caps(decoding_->output()))};
  if (frame.caps && admit(frame) && kind_ == StreamKind::recording) deliver(std::move(frame));
  note_progress();
}

void Connection::on_frame(Ref<GstBuffer> buffer) {
  if (!setup_.decodes) return on_undecoded_frame(std::move(buffer));
  follow_caps();
  DecodedFrame frame{.buffer = std::move(buffer), .caps = Ref<GstCaps>(gst_caps_ref(caps_.get()))};
  if (admit(frame)) {
    if (setup_.rate_limit) lengthen_to_period(frame.buffer.get());
    if (!setup_.settings.is_audio()) upright_.apply(frame.buffer, frame.caps);
    deliver(std::move(frame));
  }
  note_progress();
}

void Connection::follow_caps() {
  Ref<GstCaps> stated(gst_pad_get_current_caps(decoding_->output()));
  check(stated != nullptr, "expected raw {}, found data of no known type", setup_.settings.media_name());
  if (stated == stated_caps_) return;
  if (const std::string problem = describe_oversize(decoding_->output()); !problem.empty())
    fail_as(ErrorKind::format, "{}", problem);
  caps_ = with_whole_colorimetry(stated.get());
  if (setup_.rate_limit) caps_ = setup_.rate_limit->limit(std::move(caps_));
  stated_caps_ = std::move(stated);
}

void Connection::on_undecodable(std::uint64_t frames) const {
  if (!closing_.stop_requested()) setup_.channel->count_undecodable(frames);
}

void Connection::on_picture(StillPicture& picture) {
  // A reader sends EOS after an error too, when the picture is incomplete.
  if (const std::scoped_lock lock(mutex_); status_.failure || status_.has_ended) return;
  constexpr const char* no_video = "a still picture has no video to copy";
  if (!setup_.decodes) fail_as(ErrorKind::format, no_video);
  if (setup_.packets) setup_.packets->set_problem({no_video});
  is_busy_ = true;
  DecodedFrame frame = picture.finish();
  if (admit(frame)) deliver(std::move(frame));
  note_progress();
  report([](Status& status) { status.has_ended = true; });
}

void Connection::on_first_frame(GstCaps* caps) {
  const StreamFacts facts = decoding_->facts();
  const bool may_be_live = setup_.channel->status().is_live || facts.has_live_element;
  kind_ = may_be_live ? classify(facts, setup_.settings) : StreamKind::recording;
  if (kind_ == StreamKind::recording && setup_.was_live)
    kind_ = facts.is_still ? StreamKind::polled : StreamKind::chunked;
  if (closing_.stop_requested()) return;
  setup_.channel->describe(kind_ != StreamKind::recording, facts.duration);
  const Ref<gchar> text(gst_caps_to_string(caps));
  report([&](Status& status) {
    status.kind = kind_;
    status.caps = text.get();
    status.codec = facts.codec;
  });
}

bool Connection::admit(DecodedFrame& frame) {
  const Clock::time_point arrival = Clock::now();
  frame.buffer.reset(gst_buffer_make_writable(frame.buffer.release()));
  GstBuffer* const buffer = frame.buffer.get();
  if (!kind_) on_first_frame(frame.caps.get());
  const GstClockTime running_time = segment_.format == GST_FORMAT_TIME
                                        ? gst_segment_to_running_time(&segment_, GST_FORMAT_TIME, buffer->pts)
                                        : GST_CLOCK_TIME_NONE;
  if (kind_ == StreamKind::recording) {
    recording_timeline_.stamp(buffer, segment_);
    if (setup_.decodes) digest_.add_frame(buffer, frame.caps.get());
  } else {
    frame.captured = capture_clock_.time_of(running_time, arrival, kind_ == StreamKind::chunked);
  }
  // A recording's frame with no timestamp has been timed by counting, as its packet has.
  const bool is_counted = kind_ == StreamKind::recording && !GST_CLOCK_TIME_IS_VALID(running_time);
  if (tap_ && setup_.decodes) tap_->stamp_frame(buffer, is_counted ? buffer->pts : running_time);
  if (kind_ == StreamKind::chunked) {
    is_busy_ = true;
    sleep_until(*frame.captured, closing_.get_token());
  }
  if (!setup_.rate_limit) return true;

  const GstClockTimeDiff time = frame.captured
                                    ? frame.captured->time_since_epoch() / std::chrono::nanoseconds(1)
                                    : static_cast<GstClockTimeDiff>(buffer->pts);
  time_offset_ = GST_CLOCK_TIME_IS_VALID(running_time) ? time - static_cast<GstClockTimeDiff>(running_time)
                                                       : GST_CLOCK_STIME_NONE;
  return setup_.rate_limit->admits(time);
}

/// Extends a frame's duration over the frames that `fps` drops after it, but not past a recording's end.
void Connection::lengthen_to_period(GstBuffer* writable_buffer) const {
  GstClockTime length = setup_.rate_limit->period();
  const std::int64_t rest =
      setup_.channel->status().duration - static_cast<std::int64_t>(writable_buffer->pts);
  if (kind_ == StreamKind::recording && rest > 0) length = std::min(length, static_cast<GstClockTime>(rest));
  if (!GST_BUFFER_DURATION_IS_VALID(writable_buffer) || writable_buffer->duration < length)
    writable_buffer->duration = length;
}

bool Connection::is_redundant(GstClockTime earlier, GstClockTime later) const {
  const GstClockTimeDiff offset = time_offset_;
  return GST_CLOCK_STIME_IS_VALID(offset) &&
         setup_.rate_limit->share_a_slot(static_cast<GstClockTimeDiff>(earlier) + offset,
                                         static_cast<GstClockTimeDiff>(later) + offset);
}

void Connection::deliver(DecodedFrame frame) {
  frame.buffer.reset(gst_buffer_make_writable(frame.buffer.release()));
  GstBuffer* const buffer = frame.buffer.get();
  if (!std::exchange(has_delivered_, true) && setup_.is_discontinuous)
    GST_BUFFER_FLAG_SET(buffer, GST_BUFFER_FLAG_DISCONT);
  buffer->dts = GST_CLOCK_TIME_NONE;
  if (kind_ == StreamKind::recording) digest_.stamp(buffer);
  is_busy_ = true;
  setup_.channel->push(std::move(frame), closing_.get_token(),
                       setup_.packets && setup_.packets->kept_connections().is_wanted());
}

void Connection::note_progress() {
  ++frames_;
  ++activity_count_;
  is_busy_ = false;
}

void Connection::note_failure(const BusError& failure) {
  report([&](Status& status) {
    if (!status.failure) status.failure = failure;
  });
}

void Connection::report(const std::function<void(Status&)>& change) {
  const std::scoped_lock lock(mutex_);
  change(status_);
  has_changed_ = true;
  changed_.notify_all();
}

}  // namespace ocellus
