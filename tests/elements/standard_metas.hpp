// Region metas as other programs write and read them, and sample results to export.
#pragma once

#include <gst/video/video.h>

#include "tests/elements/harness.hpp"

namespace ocellus::test {

using Region = GstVideoRegionOfInterestMeta;

/// Each param is a structure as text.
Region* add_region(GstBuffer* buffer, const char* label, const PixelRect& rect, int id = 0,
                   const std::vector<std::string>& params = {});
std::vector<Region*> regions_of(GstBuffer* buffer);
PixelRect rect_of(const Region* region);
/// Whether the region has just these params, in this order and with these types.
testing::AssertionResult has_params(const Region* region, const std::vector<std::string>& params);

/// Results for a 256x128 frame: a tracked red car, and inside it a number plate with its text.
FrameResults car_and_plate();
/// Pushes a buffer and returns the one that comes out.
Buffer passed_through(Harness& harness, Buffer buffer);
/// Removes the Ocellus meta, so that the frame looks as if another program had sent it. The buffer is not
/// copied, because in GStreamer 1.28.1 a copy loses its detections.
Buffer with_only_standard_metas(Buffer frame);

}  // namespace ocellus::test
