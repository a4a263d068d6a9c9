// Reads and writes GstVideoRegionOfInterestMeta, with the params that DL Streamer uses.
#pragma once

#include <span>

#include "elements/meta/standard/standard.hpp"

namespace ocellus {

/// Returns boxes in the buffer's pixel coordinates.
StandardResults read_regions(GstBuffer* buffer);
/// If an object already has a region, only the region's track and attributes are updated. A new region takes
/// the id of the object's detection, because DL Streamer pairs the two by id, so call write_analytics()
/// first.
void write_regions(GstBuffer* buffer, std::span<const OutgoingObject> objects, const PixelRect& frame_rect);

}  // namespace ocellus
