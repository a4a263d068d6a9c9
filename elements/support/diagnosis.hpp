// GStreamer's errors and warnings, put so that a person can act on them.
#pragma once

#include <gst/gst.h>

#include <string>

#include "ocellus/api.h"

namespace OCELLUS_PRIVATE ocellus {

/// The step or element that posted it, and what it said.
std::string describe_bus_error(GstMessage* complaint);
/// Only what it said.
std::string bus_error_text(GstMessage* complaint);
/// For an error from inside `source`. Where that holds no `wanted` ("video"), it says what it holds instead.
std::string describe_source_error(GstMessage* error, GstElement* source, std::string_view wanted);
/// Empty unless the pad's frames have a fixed size that is over the limit.
std::string describe_oversize(GstPad* source_pad);
/// Empty unless all that the pad can give is in a device's memory. Then it says what to put after it.
std::string describe_device_memory(GstPad* source_pad);
/// Throws an Error unless the gst-launch fragment parses, and gives frames that our elements can take.
/// `has_input` says whether it follows other elements.
void expect_usable_launch(const std::string& fragment, bool has_input);

}  // namespace ocellus
