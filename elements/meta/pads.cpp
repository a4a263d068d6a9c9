#include "elements/meta/pads.hpp"

namespace ocellus {

std::vector<Ref<GstPad>> collect_pads(GstIterator* iterator) {
  std::vector<Ref<GstPad>> pads;
  if (iterator == nullptr) return pads;
  const auto add = [](const GValue* pad, gpointer list) {
    static_cast<std::vector<Ref<GstPad>>*>(list)->emplace_back(GST_PAD(g_value_dup_object(pad)));
  };
  while (gst_iterator_foreach(iterator, add, &pads) == GST_ITERATOR_RESYNC) {
    pads.clear();
    gst_iterator_resync(iterator);
  }
  gst_iterator_free(iterator);
  return pads;
}

std::vector<Ref<GstPad>> next_pads(GstPad* pad, bool downstream) {
  if (GST_PAD_IS_SRC(pad) != downstream) return collect_pads(gst_pad_iterate_internal_links(pad));
  std::vector<Ref<GstPad>> pads;
  if (GstPad* const peer = gst_pad_get_peer(pad)) pads.emplace_back(peer);
  return pads;
}

std::optional<GstVideoInfo> raw_video_at(GstPad* pad) {
  const Ref<GstCaps> caps(gst_pad_get_current_caps(pad));
  GstVideoInfo info;
  const bool is_raw = caps && gst_structure_has_name(gst_caps_get_structure(caps.get(), 0), "video/x-raw") &&
                      gst_video_info_from_caps(&info, caps.get());
  return is_raw ? std::optional(info) : std::nullopt;
}

GstClockTime running_time_at(GstPad* pad, GstBuffer* buffer) {
  const Ref<GstEvent> event(gst_pad_get_sticky_event(pad, GST_EVENT_SEGMENT, 0));
  const GstSegment* segment = nullptr;
  if (event) gst_event_parse_segment(event.get(), &segment);
  if (segment == nullptr || segment->format != GST_FORMAT_TIME) return GST_CLOCK_TIME_NONE;
  return gst_segment_to_running_time(segment, GST_FORMAT_TIME, buffer->pts);
}

}  // namespace ocellus
