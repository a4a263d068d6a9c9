// GStreamer's elements crop, flip and add borders without telling metas. So pad probes move the results of
// each buffer as it leaves such an element, while the element's caps and properties still describe that
// buffer. The probes spread downstream just ahead of the results, and so reach elements that are linked
// later.
#pragma once

#include <gst/gst.h>

namespace ocellus {

/// Keeps results aligned with the pixels from this element on, and in the elements before it, which may be
/// given results by an application or by another pipeline. Call it before buffers flow.
void follow_geometry_around(GstElement* element);
/// True for the callbacks of these probes, which add no results, unlike an application's probe.
bool is_geometry_probe(GstPadProbeCallback callback);

}  // namespace ocellus
