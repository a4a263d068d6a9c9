#include "pipeline/supervise/outage.hpp"

#include <utility>

#include "elements/base/step_state.hpp"
#include "elements/meta/camera_events.hpp"
#include "elements/meta/provenance.hpp"
#include "elements/support/errors.hpp"

namespace ocellus::pipeline {
namespace {

/// Returns an empty path if no step or output keeps anything there.
std::filesystem::path state_folder_of(Source source) {
  for (const Step* step : source.steps_with("state")) {
    if (step->properties.contains("state")) return value_text(step->properties.at("state"));
  }
  return {};
}

}  // namespace

class Outage::Probe {
 public:
  Probe(std::shared_ptr<Outage> outage, const Source& source, GstElement* element)
      : outage_(std::move(outage)), saved_({state_folder_of(source), source.name}, "outage", element) {}

  /// Returns false for an event that only repeats the last one.
  bool passes(GstPad* pad, GstPadProbeInfo* info) {
    // Events such as a flush come from other threads than the streaming thread.
    if (GST_IS_EVENT(info->data) && GST_EVENT_TYPE(info->data) != GST_EVENT_CUSTOM_DOWNSTREAM) return true;
    saved_.restore(
        {.capture_time = 0, .run = "live"},
        [&](const std::string& /*name*/, const std::string& text) { was_down_ = text == camera_down_type; });
    if (!GST_IS_EVENT(info->data)) {
      // The event comes back to this probe, which then ends the outage.
      if (outage_->is_under_way_ || was_down_)
        gst_pad_send_event(pad, new_camera_event(GST_PAD_PARENT(pad), {.time = utc_now()}).release());
      return true;
    }
    const std::optional<FrameResults> results = parse_camera_event(GST_PAD_PROBE_INFO_EVENT(info));
    if (!results || results->events[0].label.starts_with(RecordOutage::label)) return true;
    const std::string& type = results->events[0].type;
    const bool is_down = type == camera_down_type;
    const bool ends_earlier_outage = std::exchange(was_down_, false) && !is_down;
    if (outage_->is_under_way_.exchange(is_down) == is_down && !ends_earlier_outage) return false;
    if (saved_.is_kept()) saved_.save("last event", type);
    return true;
  }

 private:
  std::shared_ptr<Outage> outage_;
  StepState saved_;
  /// Whether the state folder had an outage that has not been followed up.
  bool was_down_ = false;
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
  of_record_uri_->follow_at(pad, source, state_folder_of(source), packets.shared_from_this());
}

}  // namespace ocellus::pipeline
