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

}  // namespace ocellus
