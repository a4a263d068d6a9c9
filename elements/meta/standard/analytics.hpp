// GstAnalyticsRelationMeta. Without GStreamer's analytics library, which came with 1.24, these do nothing.
#pragma once

#include <span>

#include "elements/meta/standard/standard.hpp"

namespace ocellus {

/// In the buffer's pixels.
StandardResults read_analytics(GstBuffer* buffer);
/// An object that has a detection already only gives it its track and the classes that it lacks.
void write_analytics(GstBuffer* buffer, std::span<const OutgoingObject> objects, const FrameResults& results);

}  // namespace ocellus
