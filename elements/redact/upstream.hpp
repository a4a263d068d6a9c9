// Checks that the elements upstream of ocellusredact leave the boxes aligned with the pixels.
#pragma once

#include <gst/gst.h>

namespace ocellus {

/// Throws if there is a flip, crop or other geometric transform between the nearest detector and `element`.
/// GStreamer's transforms move pixels but copy metas unchanged, so the boxes would cover the wrong places.
void check_no_transform_since_detection(GstElement* element);

}  // namespace ocellus
