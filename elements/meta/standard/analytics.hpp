// Reads and writes GstAnalyticsRelationMeta. In a build without GStreamer's analytics library, which needs
// 1.24, these functions do nothing.
#pragma once

#include <span>

#include "elements/meta/standard/standard.hpp"

namespace ocellus {

/// Returns boxes in the buffer's pixel coordinates.
StandardResults read_analytics(GstBuffer* buffer);
/// If an object already has a detection in the meta, only its track and any missing classes are added.
void write_analytics(GstBuffer* buffer, std::span<const OutgoingObject> objects, const FrameResults& results);

}  // namespace ocellus
