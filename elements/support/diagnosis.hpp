// Turns GStreamer's errors and warnings into text that a user can act on.
#pragma once

#include <gst/gst.h>

#include <string>

#include "ocellus/api.h"

namespace OCELLUS_PRIVATE ocellus {

/// Returns the name of the step or element that posted an error or a warning, followed by its text.
std::string describe_bus_error(GstMessage* bus_message);
/// Returns only the text of an error or a warning.
std::string bus_error_text(GstMessage* bus_message);
/// Describes an error from inside `source`. If the source has no `wanted` media, such as "video", the text
/// says what it has instead.
std::string describe_source_error(GstMessage* error, GstElement* source, std::string_view wanted);
/// Returns an error text if the width or the height is over ImageView::max_side, or else "".
std::string describe_oversize(int width, int height);
/// Returns an error text if the pad's frames have a fixed size that is over the limit, or else "".
std::string describe_oversize(GstPad* source_pad);
/// If the pad can only produce frames in device memory, returns an error text that suggests a download
/// element. Otherwise returns "".
std::string describe_device_memory(GstPad* source_pad);
/// A launch line in which a fragment can be parsed and linked without being run. `has_input` says whether the
/// fragment follows other elements.
std::string trial_launch(const std::string& fragment, bool has_input);
/// Throws an Error unless the gst-launch fragment parses, and gives frames that our elements can take.
void expect_usable_launch(const std::string& fragment, bool has_input);

}  // namespace ocellus
