#include "elements/packets/packet_tap.hpp"

#include <utility>

#include "elements/packets/packet_formats.hpp"
#include "ocellus/runtime/error.hpp"

namespace ocellus {
namespace {

/// It is negative for a frame before the start of a trimmed MP4, which later ones may refer to.
std::optional<std::int64_t> signed_running_time(GstPad* pad, GstBuffer* buffer) {
  const Ref<GstEvent> event(gst_pad_get_sticky_event(pad, GST_EVENT_SEGMENT, 0));
  const GstSegment* segment = nullptr;
  if (event) gst_event_parse_segment(event.get(), &segment);
  if (segment == nullptr || segment->format != GST_FORMAT_TIME || !GST_BUFFER_PTS_IS_VALID(buffer)) return {};
  guint64 time = 0;
  const int sign = gst_segment_to_running_time_full(segment, GST_FORMAT_TIME, buffer->pts, &time);
  // A damaged timestamp must not overflow the sums that it enters.
  if (sign == 0 || time > G_MAXINT64 / 4) return {};
  return sign * static_cast<std::int64_t>(time);
}

}  // namespace

void PacketTap::push(GstPad* pad, GstBuffer* buffer, bool is_live) {
  if (!feed_->has_subscribers()) return;
  const Ref<GstCaps> caps(gst_pad_get_current_caps(pad));
  if (!caps) return;
  is_live_ = is_live;
  follow_tags(pad);
  try {
    if (!parser_ || !parser_->takes(caps.get())) {
      drain();
      parser_.emplace(caps.get(), [this](GstPad* at, GstBuffer* frame) { on_frame(at, frame); });
    }
  } catch (const Error& error) {
    return feed_->set_problem({error.what()});
  }
  parser_->push(pad, buffer);
}

void PacketTap::drain() {
  if (parser_) parser_->drain();
  parser_.reset();
}

void PacketTap::follow_tags(GstPad* pad) {
  for (guint index = 0; const Ref<GstEvent> tags{gst_pad_get_sticky_event(pad, GST_EVENT_TAG, index)};
       ++index)
    quarter_turns_ = quarter_turns_in(tags.get()).value_or(quarter_turns_);
}

void PacketTap::on_frame(GstPad* pad, GstBuffer* frame) {
  // The bytes are copied, since a buffer may belong to a camera's small pool, or be part of a larger one.
  Packet packet{.data = std::string(gst_buffer_get_size(frame), '\0'), .is_live = is_live_};
  gst_buffer_extract(frame, 0, packet.data.data(), packet.data.size());
  const Ref<GstCaps> caps(gst_pad_get_current_caps(pad));
  std::optional<PacketFormat> format = caps ? format_of(caps.get(), packet.data) : std::nullopt;
  if (!format || packet.data.empty()) return;
  format->picture.quarter_turns = quarter_turns_;
  packet.is_key = format->picture.codec == PacketFormat::Codec::jpeg ||
                  !GST_BUFFER_FLAG_IS_SET(frame, GST_BUFFER_FLAG_DELTA_UNIT);
  if (!format_ && !packet.is_key) return;
  if (!format_ || *format_ != *format) format_ = std::make_shared<const PacketFormat>(std::move(*format));
  packet.format = format_;
  if (frame->duration < 3600 * GST_SECOND) packet.duration = static_cast<std::int64_t>(frame->duration);
  {
    const std::scoped_lock lock(timeline_mutex_);
    timeline_.stamp(packet, signed_running_time(pad, frame), feed_->latest_time());
  }
  feed_->publish(std::move(packet), closing_);
}

void PacketTap::stamp_frame(GstBuffer* writable_frame, GstClockTime running_time) {
  const std::scoped_lock lock(timeline_mutex_);
  const auto known = GST_CLOCK_TIME_IS_VALID(running_time)
                         ? std::optional(static_cast<std::int64_t>(running_time))
                         : std::nullopt;
  if (const auto time = timeline_.time_of_frame(known)) set_packet_time(writable_frame, *time);
}

}  // namespace ocellus
