#pragma once

#include <gst/gst.h>

namespace ocellus {

/// GStreamer's flips and crops move pixels but copy metas as they are, so boxes would then cover the wrong
/// places. One of those between the nearest detector and this element is an error.
void expect_results_in_place(GstElement* element);

}  // namespace ocellus
