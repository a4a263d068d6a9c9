#pragma once

#include <atomic>

#include "elements/base/async_element.hpp"

namespace ocellus {

/// Handles buffers, events, queries and flushes for an AsyncElement. The sink pad's thread fills a
/// FrameQueue, and the source pad's task empties it. The driver lives as long as its GstElement.
class AsyncDriver {
 public:
  AsyncDriver(GstElement* element, GstPad* sink, GstPad* source)
      : element_(element), sink_(sink), source_(source) {}

  /// Call start() before the pads are activated, and stop() after they are deactivated.
  void start();
  void stop();
  bool activate_source(bool active);

  GstFlowReturn chain(Ref<GstBuffer> buffer);
  bool sink_event(Ref<GstEvent> event);
  bool query(GstPad* pad, GstQuery* query);
  Counters counters() const { return queue_->counters(); }

 private:
  // These run in the sink pad's streaming thread.
  AsyncElement& object() const { return static_cast<AsyncElement&>(*object_); }
  /// Starts the frame's jobs and queues it, or drops it under overload. Returns false while flushing. For
  /// `closing`, see AsyncElement::Arrival.
  bool accept(Ref<GstBuffer> buffer, bool closing);
  bool upstream_is_live();
  bool stop_flush(Ref<GstEvent> event);
  void queue_event(Ref<GstEvent> event);
  bool answer_after_draining(GstQuery* query);

  // These run in the source pad's task.
  void send_next();
  void send_frame(FrameQueue::Entry entry);
  void send_event(Ref<GstEvent> event);
  void raise_latency(std::chrono::nanoseconds elapsed);

  // These may run in any thread.
  bool start_task();
  bool start_flush(Ref<GstEvent> event);
  bool answer_latency(GstQuery* query);
  bool answer_caps(GstPad* pad, GstQuery* query) const;

  GstElement* const element_;
  GstPad* const sink_;
  GstPad* const source_;
  const std::shared_ptr<FrameQueue> queue_ = std::make_shared<FrameQueue>();

  std::unique_ptr<Element> object_;
  std::optional<Stream> stream_;
  bool liveness_known_ = false;

  /// Prevents a flush-stop event from starting the task of a pad that is being deactivated.
  std::mutex activation_;
  bool active_ = false;

  /// The result of the last push downstream.
  std::atomic<GstFlowReturn> flow_ = GST_FLOW_OK;
  /// Whether chain() has returned that result to upstream as a failure.
  std::atomic<bool> flow_reported_ = false;
  std::atomic<bool> failed_ = false;
  std::atomic<bool> live_ = false;
  std::atomic<int> sample_rate_ = 0;
  std::atomic<std::chrono::nanoseconds> latency_;
};

}  // namespace ocellus
