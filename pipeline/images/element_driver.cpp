#include "pipeline/images/element_driver.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "elements/base/sync_element.hpp"
#include "elements/support/video/pixel_formats.hpp"
#include "models/results/events.hpp"
#include "pipeline/images/image_buffers.hpp"
#include "runtime/core/check.hpp"
#include "runtime/core/forks.hpp"

namespace ocellus {
namespace {

GstBusSyncReply keep_warning(GstBus* /*bus*/, GstMessage* posted, gpointer warnings) {
  const Ref<GstMessage> owned(posted);
  if (GST_MESSAGE_TYPE(posted) == GST_MESSAGE_WARNING) {
    g_autoptr(GError) error = nullptr;
    gst_message_parse_warning(posted, &error, nullptr);
    static_cast<std::vector<std::string>*>(warnings)->push_back(with_class_names(error->message));
  }
  return GST_BUS_DROP;
}

Ref<GstElement> make_unlinked_element(const ElementClass& type, std::vector<std::string>& warnings) {
  GstElement* const element = gst_element_factory_make(message("ocellus{}", type.info.name).c_str(), nullptr);
  check(element != nullptr, "cannot create the element ocellus{}", type.info.name);
  // Without asynchronous delivery, a bus takes no file descriptors.
  const Ref<GstBus> bus(
      GST_BUS(gst_object_ref_sink(g_object_new(GST_TYPE_BUS, "enable-async", FALSE, nullptr))));
  gst_bus_set_sync_handler(bus.get(), keep_warning, &warnings, nullptr);
  gst_element_set_bus(element, bus.get());
  return Ref<GstElement>(GST_ELEMENT(gst_object_ref_sink(element)));
}

/// An application's own objects may lack their ids, which events and crops refer to.
void assign_region_ids(FrameResults& results) {
  int last = 0;
  for (const Object& object : results.objects) last = std::max(last, object.region_id);
  for (Object& object : results.objects) {
    if (object.region_id == 0) object.region_id = ++last;
  }
}

}  // namespace

ElementDriver::ElementDriver(PreparedStep step, double frame_rate)
    : step_(std::move(step)),
      frame_rate_(frame_rate),
      element_(make_unlinked_element(*step_.type, warnings_)),
      object_(step_.type->create(std::any(step_.setup), element_.get())),
      stream_(element_.get()) {
  check(frame_rate >= 1e-4 && frame_rate <= 1e4, "expected a frame rate from 0.0001 to 10000, found {}",
        frame_rate);
  queue_->resume();
}

void ElementDriver::process(const ImageView* image, FrameResults& results,
                            std::optional<std::int64_t> timestamp) {
  const ForkGuard guard;
  const std::scoped_lock lock(mutex_);
  const GstVideoInfo info =
      video_info_of(image != nullptr ? *image : ImageView{PixelFormat::gray8, results.width, results.height});
  check(results.width == 0 || (results.width == info.width && results.height == info.height),
        "the results are of a {}x{} frame, but the image is {}x{}", results.width, results.height, info.width,
        info.height);
  check(source_.value_or(results.stream) == results.stream,
        "this follows the stream '{}', and got a frame of '{}'; create one for each stream",
        source_.value_or(""), results.stream);
  const Ref<GstBuffer> buffer =
      image != nullptr ? buffer_for(*image, info) : Ref<GstBuffer>(gst_buffer_new());
  checks_.accept(results, timestamp);
  buffer->pts = static_cast<GstClockTime>(time_for(timestamp));
  buffer->duration = static_cast<GstClockTime>(1e9 / frame_rate_);
  source_ = results.stream;
  assign_region_ids(edit_results(buffer.get()) = results);
  follow_format(info);

  const Frame frame = stream_.next_frame(buffer.get());
  if (auto* const element = dynamic_cast<AsyncElement*>(object_.get())) {
    analyse(*element, frame);
  } else {
    static_cast<SyncElement&>(*object_).process(frame);
    if (!frame.results().events.empty()) assign_event_ids(frame.edit_results());
  }
  results = std::move(frame.edit_results());
}

std::vector<std::string> ElementDriver::take_warnings() {
  const ForkGuard guard;
  const std::scoped_lock lock(mutex_);
  return std::exchange(warnings_, {});
}

void ElementDriver::follow_format(GstVideoInfo info) {
  gst_util_double_to_fraction(frame_rate_, &info.fps_n, &info.fps_d);
  if (format_ && gst_video_info_is_equal(&*format_, &info) != FALSE) return;
  const Ref<GstCaps> caps(gst_video_info_to_caps(&info));
  stream_.follow(Ref<GstEvent>(gst_event_new_caps(caps.get())).get());
  format_ = info;
}

std::int64_t ElementDriver::time_for(std::optional<std::int64_t> timestamp) {
  if (timestamp) {
    origin_ = *timestamp;
    frames_since_origin_ = 0;
  }
  return origin_ + std::llround(static_cast<double>(frames_since_origin_++) * 1e9 / frame_rate_);
}

void ElementDriver::analyse(AsyncElement& element, const Frame& frame) {
  auto ticket = std::make_shared<FrameTicket>(queue_);
  const std::shared_ptr<FrameQueue::Progress> progress = ticket->progress();
  const Finish finish = element.begin(frame, {.ticket = ticket});
  ticket.reset();
  element.flush_batch();
  // The entry comes back once no job is left that reads the application's pixels.
  queue_->push({.progress = progress});
  queue_->take();
  queue_->sent();
  if (progress->error) std::rethrow_exception(progress->error);
  if (finish) finish(frame.edit_results());
}

}  // namespace ocellus
