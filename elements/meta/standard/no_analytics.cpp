// Replaces analytics.cpp in a build without GStreamer's analytics library.
#include "elements/meta/standard/analytics.hpp"

namespace ocellus {

StandardResults read_analytics(GstBuffer* /*buffer*/) { return {}; }

void write_analytics(GstBuffer* /*buffer*/, std::span<const OutgoingObject> /*objects*/,
                     const FrameResults& /*results*/) {}

}  // namespace ocellus
