// Reads pads' links, caps and segments.
#pragma once

#include <gst/video/video.h>

#include <optional>
#include <vector>

#include "elements/support/refs.hpp"

namespace ocellus {

/// Takes over the iterator, which may be null.
std::vector<Ref<GstPad>> collect_pads(GstIterator* iterator);
/// The pads that come next in one direction: across a link, or else across an element or a ghost pad.
std::vector<Ref<GstPad>> next_pads(GstPad* pad, bool downstream);
/// Returns nothing unless the pad's current caps are raw video.
std::optional<GstVideoInfo> raw_video_at(GstPad* pad);
/// The running time of a buffer that is passing the pad, or GST_CLOCK_TIME_NONE.
GstClockTime running_time_at(GstPad* pad, GstBuffer* buffer);

}  // namespace ocellus
