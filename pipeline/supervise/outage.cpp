#include "pipeline/supervise/outage.hpp"

#include "elements/meta/camera_events.hpp"
#include "elements/meta/provenance.hpp"

namespace ocellus::pipeline {

void Outage::follow_at(GstPad* pad) {
  using Owner = std::shared_ptr<Outage>;
  const auto probe = [](GstPad* at, GstPadProbeInfo* info, gpointer owner) {
    return (*static_cast<Owner*>(owner))->on_data(at, info);
  };
  gst_pad_add_probe(pad, GST_PAD_PROBE_TYPE_DATA_DOWNSTREAM, probe, new Owner(shared_from_this()),
                    [](gpointer owner) { delete static_cast<Owner*>(owner); });
}

GstPadProbeReturn Outage::on_data(GstPad* pad, GstPadProbeInfo* info) {
  if (!GST_IS_EVENT(info->data)) {
    // The event comes back to this probe, which then ends the outage.
    if (is_under_way_)
      gst_pad_send_event(pad, new_camera_event(GST_PAD_PARENT(pad), {.time = utc_now()}).release());
    return GST_PAD_PROBE_OK;
  }
  const std::optional<FrameResults> results = parse_camera_event(GST_PAD_PROBE_INFO_EVENT(info));
  if (!results) return GST_PAD_PROBE_OK;
  const bool is_down = results->events[0].type == camera_down_type;
  return is_under_way_.exchange(is_down) == is_down ? GST_PAD_PROBE_DROP : GST_PAD_PROBE_OK;
}

}  // namespace ocellus::pipeline
