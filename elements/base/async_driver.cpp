#include "elements/base/async_driver.hpp"

#include <algorithm>
#include <utility>

#include "elements/base/instance.hpp"
#include "elements/support/errors.hpp"
#include "elements/support/logging.hpp"

namespace ocellus {
namespace {

using namespace std::chrono_literals;

/// The queue's size for a live source, which keeps sending during a slow inference. Frames that skip
/// inference must still leave in order, so they queue up behind it.
constexpr std::size_t live_queue_frames = 64;
/// Frames that carry an event are never dropped. This many more of them are queued before upstream has to
/// wait.
constexpr std::size_t extra_event_frames = 64;
/// The processing latency that is reported until a frame takes longer.
constexpr auto initial_processing_latency = 40ms;

/// Holds a pad's stream lock. start() and stop() need it because serialized queries, unlike buffers and
/// events, also reach an inactive pad, and run under that lock.
class StreamLock {
 public:
  explicit StreamLock(GstPad* pad) : pad_(pad) { GST_PAD_STREAM_LOCK(pad_); }
  ~StreamLock() { GST_PAD_STREAM_UNLOCK(pad_); }
  StreamLock(const StreamLock&) = delete;
  StreamLock& operator=(const StreamLock&) = delete;

 private:
  GstPad* pad_;
};

void raise_pool_sizes(GstQuery* query, guint frames) {
  if (gst_query_get_n_allocation_pools(query) == 0) {
    GstCaps* caps = nullptr;
    gst_query_parse_allocation(query, &caps, nullptr);
    GstVideoInfo info;
    if (caps == nullptr || gst_video_info_from_caps(&info, caps) == FALSE) return;
    gst_query_add_allocation_pool(query, nullptr, static_cast<guint>(info.size), 0, 0);
  }
  for (guint i = 0; i < gst_query_get_n_allocation_pools(query); ++i) {
    GstBufferPool* pool = nullptr;
    guint size = 0;
    guint minimum = 0;
    guint maximum = 0;
    gst_query_parse_nth_allocation_pool(query, i, &pool, &size, &minimum, &maximum);
    const Ref<GstBufferPool> owned(pool);
    gst_query_set_nth_allocation_pool(query, i, pool, size, minimum + frames,
                                      maximum == 0 ? 0 : maximum + frames);
  }
}

/// A flush drops queued events, but sticky ones such as caps and tags are still valid after it.
gboolean keep_sticky_event(GstPad* /*sink*/, GstEvent** event, gpointer source) {
  if (GST_EVENT_TYPE(*event) != GST_EVENT_SEGMENT && GST_EVENT_TYPE(*event) != GST_EVENT_EOS) {
    gst_pad_store_sticky_event(static_cast<GstPad*>(source), *event);
  }
  return TRUE;
}

}  // namespace

void AsyncDriver::start() {
  const StreamLock lock(sink_);
  object_ = Instance::of(element_).start();
  stream_.emplace(element_);
  queue_->count([](Counters& counters) { counters = {}; });
  sample_rate_ = object().needs().sample_rate;
  latency_ = object().needs().deadline + initial_processing_latency;
}

void AsyncDriver::stop() {
  const StreamLock lock(sink_);
  Instance::of(element_).stop();
  queue_->clear();
  object_.reset();
  stream_.reset();
}

bool AsyncDriver::activate_source(bool active) {
  {
    const std::scoped_lock lock(activation_);
    active_ = active;
  }
  if (active) return start_task();
  queue_->interrupt();
  return gst_pad_stop_task(source_) != FALSE;
}

bool AsyncDriver::start_task() {
  const std::scoped_lock lock(activation_);
  if (!active_) return false;
  flow_ = GST_FLOW_OK;
  flow_reported_ = false;
  failed_ = false;
  queue_->resume();
  return gst_pad_start_task(
             source_, [](gpointer self) { static_cast<AsyncDriver*>(self)->send_next(); }, this, nullptr) !=
         FALSE;
}

GstFlowReturn AsyncDriver::chain(Ref<GstBuffer> buffer) {
  bool accepted = false;
  if (failed_ || !guarded(element_, [&] { accepted = accept(std::move(buffer), false); }))
    return GST_FLOW_ERROR;
  if (!accepted) return GST_FLOW_FLUSHING;
  // Queue the frame even if the last push failed: only another push shows that downstream has recovered.
  const GstFlowReturn flow = flow_;
  flow_reported_ = flow != GST_FLOW_OK;
  return flow;
}

bool AsyncDriver::upstream_is_live() {
  if (!liveness_known_) {
    const Ref<GstQuery> latency(gst_query_new_latency());
    liveness_known_ = answer_latency(latency.get());
  }
  return live_;
}

bool AsyncDriver::accept(Ref<GstBuffer> buffer, bool closing) {
  Instance::of(element_).apply_changes(object());
  buffer.reset(gst_buffer_make_writable(buffer.release()));
  const Frame frame = stream_->next_frame(buffer.get());
  Instance::of(element_).check_frame(frame.results());
  if (frame.restarts) liveness_known_ = false;
  if (!closing) queue_->count([](Counters& counters) { ++counters.frames; });

  const bool live = upstream_is_live();
  const auto needed = static_cast<std::size_t>(object().needs().frames_in_flight);
  std::size_t capacity = live ? std::max(needed, live_queue_frames) : needed;
  if (live && sample_rate_ == 0 && !frame.restarts && queue_->is_full_and_waiting(capacity)) {
    object().flush_batch();
    if (frame.results().events.empty()) {
      queue_->count([](Counters& counters) { ++counters.skipped; });
      Log(element_).debug("dropping frame {}: {} frames are waiting for the model", frame.results().frame,
                          capacity);
      return true;
    }
    capacity += extra_event_frames;
  }
  if (!queue_->wait_for_room(capacity)) return false;

  const AsyncElement::Arrival arrival{std::make_shared<FrameTicket>(queue_), live,
                                      queue_->unfinished_frames(), closing};
  const std::int64_t number = frame.results().frame;
  Finish finish = object().begin(frame, arrival);
  if (arrival.ticket->is_skipped()) Log(element_).debug("skipping frame {}: the model is overloaded", number);
  // A sink needs this frame to preroll, and upstream may send no more until the sink has prerolled.
  if (frame.restarts) object().flush_batch();
  return queue_->push({std::move(buffer), std::move(finish), arrival.ticket->progress()});
}

bool AsyncDriver::sink_event(Ref<GstEvent> event) {
  if (GST_EVENT_TYPE(event.get()) == GST_EVENT_FLUSH_START) return start_flush(std::move(event));
  if (!is_serialized(event.get())) return gst_pad_push_event(source_, event.release()) != FALSE;
  if (GST_EVENT_TYPE(event.get()) == GST_EVENT_FLUSH_STOP) return stop_flush(std::move(event));
  return guarded(element_, [&] { queue_event(std::move(event)); });
}

bool AsyncDriver::start_flush(Ref<GstEvent> event) {
  queue_->interrupt();
  // Forward the flush before waiting for the task, because that unblocks a task that is stuck downstream.
  const bool forwarded = gst_pad_push_event(source_, event.release()) != FALSE;
  gst_pad_pause_task(source_);
  return forwarded;
}

bool AsyncDriver::stop_flush(Ref<GstEvent> event) {
  queue_->clear();
  guarded(element_, [&] {
    stream_->follow(event.get());
    object().flush();
  });
  const bool forwarded = gst_pad_push_event(source_, event.release()) != FALSE;
  gst_pad_sticky_events_foreach(sink_, keep_sticky_event, source_);
  start_task();
  return forwarded;
}

void AsyncDriver::queue_event(Ref<GstEvent> event) {
  const GstEventType type = GST_EVENT_TYPE(event.get());
  const bool ends = type == GST_EVENT_EOS || type == GST_EVENT_SEGMENT_DONE;
  if (type == GST_EVENT_EOS) Instance::of(element_).check_end_of_stream();
  if (ends && sample_rate_ != 0 && !failed_) accept(Ref<GstBuffer>(gst_buffer_new()), true);
  if (ends || type == GST_EVENT_GAP || type == GST_EVENT_STREAM_GROUP_DONE) object().flush_batch();
  if (type == GST_EVENT_SEGMENT || type == GST_EVENT_STREAM_START) {
    GstFlowReturn ended = GST_FLOW_EOS;
    flow_.compare_exchange_strong(ended, GST_FLOW_OK);
  }
  stream_->follow(event.get());
  // Ignore a failed push: if caps were rejected because of a flush or a shutdown, upstream would report that
  // negotiation has failed.
  queue_->push({.event = std::move(event)});
}

void AsyncDriver::send_next() {
  std::optional<FrameQueue::Entry> entry = queue_->take();
  if (!entry) {
    gst_pad_pause_task(source_);
    return;
  }
  if (entry->event) {
    send_event(std::move(entry->event));
  } else if (!failed_ && flow_ != GST_FLOW_EOS && flow_ != GST_FLOW_ERROR) {
    send_frame(std::move(*entry));
  }
  queue_->sent();
}

void AsyncDriver::send_frame(FrameQueue::Entry entry) {
  failed_ = !guarded(element_, [&] {
    if (entry.progress->error) std::rethrow_exception(entry.progress->error);
    if (!entry.finish) return;
    entry.buffer.reset(gst_buffer_make_writable(entry.buffer.release()));
    // Destroy the callback before pushing, which may block: it may be keeping a replaced model in memory.
    std::exchange(entry.finish, nullptr)(edit_results(entry.buffer.get()));
  });
  if (failed_) return;
  if (gst_buffer_get_size(entry.buffer.get()) == 0 && find_results(entry.buffer.get())->empty()) return;
  if (live_) raise_latency(entry.progress->elapsed);
  flow_ = gst_pad_push(source_, entry.buffer.release());
}

void AsyncDriver::send_event(Ref<GstEvent> event) {
  // At EOS there is no later buffer on which to return a flow error to upstream. Post the error here, or the
  // pipeline would wait for ever.
  const GstFlowReturn flow = flow_;
  const bool stuck = flow == GST_FLOW_NOT_LINKED || flow == GST_FLOW_NOT_NEGOTIATED;
  if (GST_EVENT_TYPE(event.get()) == GST_EVENT_EOS && stuck && !flow_reported_) {
    const ErrorKind kind = flow == GST_FLOW_NOT_NEGOTIATED ? ErrorKind::format : ErrorKind::unspecified;
    post_error(element_, bus_code_for(kind),
               message("frames could not be pushed downstream: {}", gst_flow_get_name(flow)));
  }
  gst_pad_push_event(source_, event.release());
}

/// Raises the reported latency when a frame exceeds it, because sinks drop frames that arrive too late.
void AsyncDriver::raise_latency(std::chrono::nanoseconds elapsed) {
  if (elapsed <= latency_.load()) return;
  latency_ = elapsed + elapsed / 4;
  Log(element_).debug("raising the reported latency to {} ms", latency_.load() / 1ms);
  gst_element_post_message(element_, gst_message_new_latency(GST_OBJECT(element_)));
}

bool AsyncDriver::query(GstPad* pad, GstQuery* query) {
  if (pad == source_ && GST_QUERY_TYPE(query) == GST_QUERY_LATENCY) return answer_latency(query);
  if (GST_QUERY_TYPE(query) == GST_QUERY_CAPS) return answer_caps(pad, query);
  const bool serialized = (gst_query_type_get_flags(GST_QUERY_TYPE(query)) & GST_QUERY_TYPE_SERIALIZED) != 0;
  if (pad == sink_ && serialized) return answer_after_draining(query);
  return gst_pad_query_default(pad, GST_OBJECT(element_), query) != FALSE;
}

bool AsyncDriver::answer_after_draining(GstQuery* query) {
  if (!object_) return false;
  object().flush_batch();
  if (!queue_->wait_until_drained()) return false;
  const bool answered = gst_pad_peer_query(source_, query) != FALSE;
  if (GST_QUERY_TYPE(query) != GST_QUERY_ALLOCATION || sample_rate_ != 0) return answered;
  // Ask for our buffers even if downstream did not answer. The extra one is the frame being pushed.
  raise_pool_sizes(query, static_cast<guint>(object().needs().frames_in_flight) + 1);
  return true;
}

bool AsyncDriver::answer_latency(GstQuery* query) {
  if (gst_pad_peer_query(sink_, query) == FALSE) return false;
  gboolean live = FALSE;
  GstClockTime minimum = 0;
  GstClockTime maximum = 0;
  gst_query_parse_latency(query, &live, &minimum, &maximum);
  live_ = live != FALSE;
  const auto own_latency = static_cast<GstClockTime>(latency_.load().count());
  gst_query_set_latency(query, live, minimum + own_latency,
                        GST_CLOCK_TIME_IS_VALID(maximum) ? maximum + own_latency : maximum);
  return true;
}

bool AsyncDriver::answer_caps(GstPad* pad, GstQuery* query) const {
  if (gst_pad_query_default(pad, GST_OBJECT(element_), query) == FALSE) return false;
  if (const int rate = sample_rate_; rate != 0) {
    GstCaps* possible = nullptr;
    gst_query_parse_caps_result(query, &possible);
    const Ref<GstCaps> wanted(gst_caps_new_simple("audio/x-raw", "rate", G_TYPE_INT, rate, nullptr));
    gst_query_set_caps_result(query, Ref<GstCaps>(gst_caps_intersect(possible, wanted.get())).get());
  }
  return true;
}

}  // namespace ocellus
