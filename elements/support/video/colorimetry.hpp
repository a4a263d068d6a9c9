// Many cameras say that their video is full range, and name no matrix. GStreamer rejects such a colorimetry
// as a whole and assumes limited range, which clips shadows and highlights.
#pragma once

#include <gst/gst.h>

#include "elements/support/refs.hpp"
#include "ocellus/api.h"

namespace OCELLUS_PRIVATE ocellus {

/// Returns the caps with the unknown parts of their colorimetry set to the defaults for the format and size.
Ref<GstCaps> with_whole_colorimetry(GstCaps* caps);

}  // namespace ocellus
