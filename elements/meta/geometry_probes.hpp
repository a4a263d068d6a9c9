// GStreamer's elements crop, flip and add borders without telling metas. So pad probes move the results of
// each buffer as it leaves such an element, while the element's caps and properties still describe that
// buffer. The probes spread downstream just ahead of the results, and so reach elements that are linked
// later.
#pragma once

#include <gst/gst.h>

#include "ocellus/api.h"

namespace OCELLUS_PRIVATE ocellus {

/// Keeps results aligned with the pixels from this element on, and in the elements before it, which may be
/// given results by an application or by another pipeline. Call it before buffers flow.
void follow_geometry_around(GstElement* element);
/// Does so for whatever lies between two converters, even if no links join them, as when frames pass through
/// shared memory. Each has a pad called "sink" and one called "src".
void follow_geometry_across(GstElement* first, GstElement* last);
/// True for the callback of these probes, which adds no results, unlike an application's probe.
bool is_geometry_probe(GstPadProbeCallback callback);

}  // namespace ocellus
