// Whether the elements of a `gst` source make it a live one.
#pragma once

#include <gst/gst.h>

namespace ocellus::pipeline {

/// Whether the bin contains a live GstBaseSrc, at any depth.
bool has_live_source(GstElement* bin);
/// Whether an element in the bin reads from the network. Its end of stream then means that the peer hung up.
bool has_remote_source(GstElement* bin);

}  // namespace ocellus::pipeline
