// The element message "ocellus-delivery", by which a publisher tells how its broker or file is doing.
#pragma once

#include <gst/gst.h>

#include <cstdint>
#include <optional>
#include <string>

#include "elements/support/refs.hpp"
#include "ocellus/api.h"

namespace OCELLUS_PRIVATE ocellus {

struct DeliveryReport {
  /// Why messages are not being delivered; empty if they are.
  std::string error;
  /// How many of the element's messages have been lost since its last report.
  std::int64_t lost = 0;
  /// The cause of the error is that nothing reads the element's pipe.
  bool is_stalled = false;
};

void post_delivery_report(GstElement* element, const DeliveryReport& report);
/// Returns nothing for any other kind of message.
std::optional<DeliveryReport> parse_delivery_report(GstMessage* message);

/// A publisher reports with each frame. While no frames come, this downstream event asks it to.
Ref<GstEvent> new_report_request();
bool is_report_request(GstEvent* event);

}  // namespace ocellus
