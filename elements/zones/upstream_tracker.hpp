#pragma once

#include <gst/gst.h>

#include <optional>

namespace ocellus {

/// Returns the max-age of the nearest ocellustrack before the element, or nothing if there is none.
std::optional<double> upstream_tracker_max_age(GstElement* element);

}  // namespace ocellus
