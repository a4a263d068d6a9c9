// Finds out which results, such as objects and tracks, the elements upstream of a pad can add to frames.
#pragma once

#include <gst/gst.h>

#include "elements/base/contract.hpp"

namespace OCELLUS_PRIVATE ocellus {

/// False only for GStreamer's own elements, and bins of them, that are known to add no results.
bool may_add_results(GstElement* element);

/// Follows the links upstream from a sink pad, through bins and mixers. The result has `is_open`, meaning
/// that any result may come, if the application can reach the frames on their way, as with a pad probe, an
/// appsrc or a pad of its own.
AvailableResults available_at(GstPad* sink);

/// Tells available_at() what comes from a source pad that belongs to no element.
void set_available(GstPad* source, AvailableResults available);

}  // namespace ocellus
