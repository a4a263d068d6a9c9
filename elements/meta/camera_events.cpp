#include "elements/meta/camera_events.hpp"

#include "elements/meta/provenance.hpp"
#include "elements/support/passwords.hpp"
#include "models/results/events.hpp"

namespace ocellus {
namespace {

constexpr const char* camera_event_name = "ocellus-camera";

}  // namespace

Ref<GstEvent> new_camera_event(GstElement* source, const CameraChange& change) {
  FrameResults results{.capture_time = change.time, .events = {Event()}};
  assign_event_ids(results);
  // A live source's stream time is the pipeline's running time.
  const GstClockTime now = gst_element_get_current_running_time(source);
  GstStructure* const fields = gst_structure_new(
      camera_event_name, "type", G_TYPE_STRING, change.is_down ? camera_down_type : camera_up_type,  //
      "reason", G_TYPE_STRING, without_passwords(change.reason).c_str(),                             //
      "event-id", G_TYPE_STRING, results.events[0].id.c_str(),                                       //
      "stream", G_TYPE_STRING, stream_name_of(source).c_str(),                                       //
      "time", G_TYPE_INT64, gint64{change.time},                                                     //
      "stream-time", G_TYPE_INT64, GST_CLOCK_TIME_IS_VALID(now) ? static_cast<gint64>(now) : gint64{0},
      nullptr);
  return Ref<GstEvent>(gst_event_new_custom(GST_EVENT_CUSTOM_DOWNSTREAM, fields));
}

std::optional<FrameResults> parse_camera_event(GstEvent* event) {
  if (gst_event_has_name(event, camera_event_name) == FALSE) return {};
  const GstStructure* const fields = gst_event_get_structure(event);
  const auto text = [&](const char* field) {
    const char* const value = gst_structure_get_string(fields, field);
    return std::string(value != nullptr ? value : "");
  };
  const auto number = [&](const char* field) {
    gint64 value = 0;
    gst_structure_get_int64(fields, field, &value);
    return std::int64_t{value};
  };
  const Event change{.type = text("type"),
                     .label = text("reason"),
                     .start = number("stream-time"),
                     .end = number("stream-time"),
                     .id = text("event-id")};
  return FrameResults{.stream = text("stream"), .capture_time = number("time"), .events = {change}};
}

}  // namespace ocellus
