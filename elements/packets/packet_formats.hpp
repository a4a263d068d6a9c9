// Reads what a container needs to know of a stream.
#pragma once

#include <gst/gst.h>

#include <optional>
#include <string_view>

#include "elements/packets/packet.hpp"

namespace ocellus {

/// The format of a frame that has left a PacketParser with these caps. Returns nothing if the frame is
/// damaged, or if the stream's parameter sets have not come yet.
std::optional<PacketFormat> format_of(GstCaps* caps, std::string_view frame);
/// The clockwise quarter turns that a tag event asks for, if it has an orientation.
std::optional<int> quarter_turns_in(GstEvent* tags);

}  // namespace ocellus
