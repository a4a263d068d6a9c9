#include "pipeline/outputs/output_pipeline.hpp"

#include <utility>

#include "elements/base/upstream_results.hpp"
#include "elements/meta/provenance.hpp"
#include "elements/support/diagnosis.hpp"
#include "elements/support/launch/launch.hpp"
#include "pipeline/build/chains.hpp"
#include "runtime/core/check.hpp"

namespace ocellus::pipeline {
namespace {

/// A step that runs a model asks whether the source is live, to know whether it may skip frames.
gboolean answer_query(GstPad* pad, GstObject* parent, GstQuery* query) {
  if (GST_QUERY_TYPE(query) != GST_QUERY_LATENCY) return gst_pad_query_default(pad, parent, query);
  const bool is_live = *static_cast<const bool*>(gst_pad_get_element_private(pad));
  gst_query_set_latency(query, static_cast<gboolean>(is_live), 0, GST_CLOCK_TIME_NONE);
  return TRUE;
}

/// After an error, a muxer may never take the frame that is waiting for it. The flush comes from another
/// thread, as the one that posts the error may hold the muxer's locks.
void unblock(GstElement* bin, GstPad* feeder) {
  const auto flush = [](GstElement* /*bin*/, gpointer pad) {
    gst_pad_push_event(GST_PAD(pad), gst_event_new_flush_start());
  };
  gst_element_call_async(bin, flush, gst_object_ref(feeder), gst_object_unref);
}

}  // namespace

OutputPipeline::OutputPipeline(const Source& source, const Chain& chain, std::string writer,
                               std::filesystem::path file, bool is_live)
    : writer_(std::move(writer)),
      file_(std::move(file)),
      is_live_(is_live),
      bin_(GST_ELEMENT(gst_object_ref_sink(gst_bin_new(nullptr)))),
      feeder_(GST_PAD(gst_object_ref_sink(gst_pad_new("feeder", GST_PAD_SRC)))) {
  const Ref<GstElement> first = build_steps(bin(), chain);
  name_stream(bin(), source.name, source.file_in_folder);
  if (source.available) set_available(feeder_.get(), *source.available);
  gst_pad_use_fixed_caps(feeder_.get());
  gst_pad_set_element_private(feeder_.get(), &is_live_);
  gst_pad_set_query_function(feeder_.get(), answer_query);
  const Ref<GstPad> sink(gst_element_get_static_pad(first.get(), "sink"));
  gst_pad_link_full(feeder_.get(), sink.get(), GST_PAD_LINK_CHECK_NOTHING);

  const Ref<GstBus> bus(
      GST_BUS(gst_object_ref_sink(g_object_new(GST_TYPE_BUS, "enable-async", FALSE, nullptr))));
  const auto handler = [](GstBus* /*bus*/, GstMessage* message, gpointer self) {
    static_cast<OutputPipeline*>(self)->on_message(Ref<GstMessage>(message).get());
    return GST_BUS_DROP;
  };
  gst_bus_set_sync_handler(bus.get(), handler, this, nullptr);
  gst_element_set_bus(bin(), bus.get());
}

OutputPipeline::~OutputPipeline() {
  gst_element_set_state(bin(), GST_STATE_NULL);
  gst_element_set_bus(bin(), nullptr);
  gst_pad_set_active(feeder_.get(), FALSE);
}

void OutputPipeline::start() {
  const bool started = gst_element_set_state(bin(), GST_STATE_PLAYING) != GST_STATE_CHANGE_FAILURE;
  throw_posted_error();
  check(started, "the output does not start");
  gst_pad_set_active(feeder_.get(), TRUE);
  gst_pad_push_event(feeder_.get(), gst_event_new_stream_start("ocellus-output"));
}

void OutputPipeline::push(GstSample* sample) {
  throw_posted_error();
  send_changed_events(sample);
  GstBuffer* buffer = gst_buffer_ref(gst_sample_get_buffer(sample));
  // A still image has no duration, and a video of that one frame would have nothing to play.
  if (!file_.empty() && (!GST_BUFFER_DURATION_IS_VALID(buffer) || buffer->duration == 0)) {
    buffer = gst_buffer_make_writable(buffer);
    buffer->duration = GST_SECOND / 25;
  }
  const GstFlowReturn flow = gst_pad_push(feeder_.get(), buffer);
  // A `gst` step may end its output early.
  if (flow == GST_FLOW_OK || flow == GST_FLOW_EOS) return;
  // The element that failed may still be posting the cause, from a thread of its own.
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, std::chrono::seconds(1), [&] { return error_.has_value(); });
  if (error_) throw BusError(*error_);
  fail("the output does not take frames: {}", gst_flow_get_name(flow));
}

void OutputPipeline::push_event(GstEvent* event) {
  throw_posted_error();
  gst_pad_push_event(feeder_.get(), gst_event_ref(event));
  throw_posted_error();
}

void OutputPipeline::send_changed_events(GstSample* sample) {
  if (GstCaps* const caps = gst_sample_get_caps(sample); !caps_ || !gst_caps_is_equal(caps_.get(), caps)) {
    caps_.reset(gst_caps_ref(caps));
    gst_pad_push_event(feeder_.get(), gst_event_new_caps(caps));
  }
  if (const GstSegment* segment = gst_sample_get_segment(sample);
      !segment_ || !gst_segment_is_equal(&*segment_, segment)) {
    segment_ = *segment;
    gst_pad_push_event(feeder_.get(), gst_event_new_segment(segment));
  }
}

void OutputPipeline::finish() {
  gst_pad_push_event(feeder_.get(), gst_event_new_eos());
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return has_ended_ || error_; });
  if (error_) throw BusError(*error_);
}

OutputPipeline::Posted OutputPipeline::take_posted() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(posted_, {});
}

void OutputPipeline::throw_posted_error() {
  const std::scoped_lock lock(mutex_);
  if (error_) throw BusError(*error_);
}

void OutputPipeline::on_message(GstMessage* message) {
  const GstMessageType type = GST_MESSAGE_TYPE(message);
  std::string text =
      type == GST_MESSAGE_ERROR || type == GST_MESSAGE_WARNING ? describe_bus_error(message) : "";
  if (type == GST_MESSAGE_ERROR && !file_.empty() &&
      gst_object_has_as_ancestor(message->src, GST_OBJECT(element_named(bin(), writer_).get()))) {
    text = file_.string() + ": cannot be written: " + bus_error_text(message);
  }

  const std::scoped_lock lock(mutex_);
  if (type == GST_MESSAGE_ERROR && !error_) {
    error_.emplace(bus_code_of(message), text);
    if (!file_.empty()) unblock(bin(), feeder_.get());
  } else if (type == GST_MESSAGE_WARNING) {
    posted_.warnings.push_back(text);
  } else if (const std::optional<DeliveryReport> report = parse_delivery_report(message)) {
    posted_.deliveries.push_back(*report);
  } else if (gst_message_has_name(message, "splitmuxsink-fragment-opened")) {
    posted_.segments.emplace_back(gst_structure_get_string(gst_message_get_structure(message), "location"));
  }
  has_ended_ |= type == GST_MESSAGE_EOS;
  changed_.notify_all();
}

}  // namespace ocellus::pipeline
