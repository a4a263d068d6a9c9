// GstVideoRegionOfInterestMeta, with the params that DL Streamer gives it.
#pragma once

#include <span>

#include "elements/meta/standard/standard.hpp"

namespace ocellus {

/// In the buffer's pixels.
StandardResults read_regions(GstBuffer* buffer);
/// An object that has a region already only brings its track and attributes up to date there. A new region
/// takes the id of its object's detection, as DL Streamer pairs them by that, so write those first.
void write_regions(GstBuffer* buffer, std::span<const OutgoingObject> objects, const PixelRect& picture);

}  // namespace ocellus
