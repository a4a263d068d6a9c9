#pragma once

#include <gst/gst.h>

#include <string>

#include "ocellus/api.h"

namespace OCELLUS_PRIVATE ocellus {

/// Returns the bytes of a file that shows a raw video frame. `type` is image/jpeg or image/png.
std::string encode_still_image(GstBuffer* frame, GstCaps* caps, const char* type);

}  // namespace ocellus
