// Helpers for building and inspecting pipelines of standard GStreamer elements.
#pragma once

#include <string>
#include <vector>

#include "elements/support/refs.hpp"
#include "ocellus/api.h"

namespace OCELLUS_PRIVATE ocellus {

/// Parses a gst-launch line. Throws on any mistake, even one that GStreamer could recover from.
Ref<GstElement> parse_launch(const std::string& line);
/// Returns the named element, which must be in the bin.
Ref<GstElement> element_named(GstElement* bin, const std::string& name);
/// Returns every element in the bin, at any depth, or none if `bin` is not a bin.
std::vector<Ref<GstElement>> elements_in(GstElement* bin);

/// Throws an Error unless an H.264 encoder is installed.
void expect_h264_encoder();
/// Returns a gst-launch fragment that encodes any raw video as H.264. With `low_latency`, the encoder delays
/// no frames and emits a key frame every 25. `filter` names the capsfilter before the encoder. Throws if no
/// encoder is installed.
std::string h264_encoder_line(bool low_latency, const std::string& filter = "encodable");

}  // namespace ocellus
