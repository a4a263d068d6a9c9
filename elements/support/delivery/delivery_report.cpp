#include "elements/support/delivery/delivery_report.hpp"

#include "elements/support/refs.hpp"

namespace ocellus {
namespace {

constexpr const char* delivery_report_name = "ocellus-delivery";
constexpr const char* report_request_name = "ocellus-report-request";

}  // namespace

void post_delivery_report(GstElement* element, const DeliveryReport& report) {
  const Ref<gchar> error(g_utf8_make_valid(report.error.c_str(), -1));
  GstStructure* const fields = gst_structure_new(
      delivery_report_name, "error", G_TYPE_STRING, error.get(), "lost", G_TYPE_INT64, gint64{report.lost},
      "stalled", G_TYPE_BOOLEAN, static_cast<gboolean>(report.is_stalled), nullptr);
  gst_element_post_message(element, gst_message_new_element(GST_OBJECT(element), fields));
}

std::optional<DeliveryReport> parse_delivery_report(GstMessage* message) {
  if (gst_message_has_name(message, delivery_report_name) == FALSE) return {};
  const GstStructure* const fields = gst_message_get_structure(message);
  gint64 lost = 0;
  gst_structure_get_int64(fields, "lost", &lost);
  gboolean is_stalled = FALSE;
  gst_structure_get_boolean(fields, "stalled", &is_stalled);
  return DeliveryReport{gst_structure_get_string(fields, "error"), lost, is_stalled != FALSE};
}

Ref<GstEvent> new_report_request() {
  return Ref<GstEvent>(
      gst_event_new_custom(GST_EVENT_CUSTOM_DOWNSTREAM, gst_structure_new_empty(report_request_name)));
}

bool is_report_request(GstEvent* event) { return gst_event_has_name(event, report_request_name) != FALSE; }

}  // namespace ocellus
