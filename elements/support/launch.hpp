// For those who build pipelines out of other people's elements.
#pragma once

#include <string>
#include <vector>

#include "elements/support/refs.hpp"
#include "ocellus/api.h"

namespace OCELLUS_PRIVATE ocellus {

/// Any mistake in the line is an error.
Ref<GstElement> parse_launch(const std::string& line);
/// The named element of a bin, which must have it.
Ref<GstElement> element_named(GstElement* bin, const std::string& name);
/// Every element in the bin, at any depth. There are none if it is not a bin.
std::vector<Ref<GstElement>> elements_in(GstElement* bin);

/// Throws an Error unless an H.264 encoder is installed.
void expect_h264_encoder();
/// Elements that turn any raw video into H.264. When `prompt`, they hold back no frame and make a key frame
/// every 25. It is an error if there is no encoder. `filter` names the capsfilter in front of it.
std::string h264_encoder_line(bool prompt, const std::string& filter = "encodable");

}  // namespace ocellus
