// The results that ride on a buffer. Copies of a buffer share them until one is edited.
#pragma once

#include <gst/gst.h>

#include "ocellus/results.hpp"

namespace OCELLUS_API ocellus {

/// Null if the buffer has none. Positions are in the buffer's pixels: they follow when it is scaled.
const FrameResults* find_results(GstBuffer* buffer);
/// The buffer's own results, empty if it had none. The buffer must be writable; its pixels need not be.
FrameResults& edit_results(GstBuffer* buffer);
/// A copy in the pixels of the frame as it was when its results began, whatever has scaled it since.
FrameResults results_in_source_pixels(GstBuffer* buffer);

}  // namespace ocellus
