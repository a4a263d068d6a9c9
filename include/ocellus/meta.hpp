// Access to the results that are attached to a GstBuffer as a meta. Copies of a buffer share their results
// until one copy's are edited.
#pragma once

#include <gst/gst.h>

#include "ocellus/results.hpp"

namespace OCELLUS_API ocellus {

/// Returns null if the buffer has no results. Positions are in the buffer's pixels, and follow the picture
/// when it is scaled, cropped, flipped or given borders.
const FrameResults* find_results(GstBuffer* buffer);
/// Returns the buffer's results for editing, and attaches empty ones if it had none. The buffer must be
/// writable, but its pixels need not be.
FrameResults& edit_results(GstBuffer* buffer);
/// Returns a copy of the results, with any scaling, crops and flips undone: in the frame's pixels as they
/// were when results were first attached.
FrameResults results_in_source_pixels(GstBuffer* buffer);

}  // namespace ocellus
