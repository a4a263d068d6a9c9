// Region metas as other programs write and read them, and a scene to put into them.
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

/// Of 256x128: a tracked red car, and in it a plate that has been read.
FrameResults car_and_plate();
/// Pushes a buffer and gives the one that comes out.
Buffer passed_through(Harness& harness, Buffer buffer);
/// As another program would have sent it. Not a copy, which in GStreamer 1.28.1 would have no detections.
Buffer with_only_standard_metas(Buffer frame);

}  // namespace ocellus::test
