#include "pipeline/supervise/outage.hpp"

#include <utility>

#include "elements/meta/camera_events.hpp"
#include "elements/meta/provenance.hpp"
#include "elements/support/errors.hpp"
#include "pipeline/supervise/saved_outage.hpp"

namespace ocellus::pipeline {

class Outage::Probe {
 public:
  Probe(std::shared_ptr<Outage> outage, const Source& source, GstElement* element)
      : outage_(std::move(outage)), saved_(source, "outage", element) {}

  /// Returns false for an event that only repeats the last one.
  bool passes(GstPad* pad, GstPadProbeInfo* info) {
    // Events such as a flush come from other threads than the streaming thread.
    if (GST_IS_EVENT(info->data) && GST_EVENT_TYPE(info->data) != GST_EVENT_CUSTOM_DOWNSTREAM) return true;
    const bool was_down = saved_.was_down();
    if (!GST_IS_EVENT(info->data)) {
      // The event comes back to this probe, which then ends the outage.
      if (outage_->is_under_way_ || was_down)
        gst_pad_send_event(pad, new_camera_event(GST_PAD_PARENT(pad), {.time = utc_now()}).release());
      return true;
    }
    const std::optional<FrameResults> results = parse_camera_event(GST_PAD_PROBE_INFO_EVENT(info));
    if (!results || results->events[0].label.starts_with(RecordOutage::label)) return true;
    const bool is_down = results->events[0].type == camera_down_type;
    const bool is_change = outage_->is_under_way_.exchange(is_down) != is_down || (was_down && !is_down);
    if (is_change || was_down) saved_.note(is_down);
    return is_change;
  }

 private:
  std::shared_ptr<Outage> outage_;
  SavedOutage saved_;
};

void Outage::follow_at(GstPad* pad, const Source& source, PacketFeed& packets) {
  const auto on_data = [](GstPad* at, GstPadProbeInfo* info, gpointer probe) {
    bool passes = true;
    guarded(GST_PAD_PARENT(at), [&] { passes = static_cast<Probe*>(probe)->passes(at, info); });
    return passes ? GST_PAD_PROBE_OK : GST_PAD_PROBE_DROP;
  };
  gst_pad_add_probe(pad, GST_PAD_PROBE_TYPE_DATA_DOWNSTREAM, on_data,
                    new Probe(shared_from_this(), source, GST_PAD_PARENT(pad)),
                    [](gpointer probe) { delete static_cast<Probe*>(probe); });
  of_record_uri_->follow_at(pad, source, packets.shared_from_this());
}

}  // namespace ocellus::pipeline
