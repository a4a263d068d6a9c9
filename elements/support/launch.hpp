// For those who build pipelines out of other people's elements.
#pragma once

#include <string>

#include "elements/support/refs.hpp"
#include "ocellus/api.h"

namespace OCELLUS_PRIVATE ocellus {

/// Any mistake in the line is an error.
Ref<GstElement> parse_launch(const std::string& line);
/// The named element of a bin, which must have it.
Ref<GstElement> child_of(GstElement* bin, const std::string& name);

/// Elements that turn any raw video into H.264. When `prompt`, they hold back no frame and make a key frame
/// every 25. It is an error if there is no encoder. `filter` names the capsfilter in front of it.
std::string h264_line(bool prompt, const std::string& filter = "encodable");

}  // namespace ocellus
