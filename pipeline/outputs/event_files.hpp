// Names each event's snapshot and clip before any output has the frame. The outputs run side by side, so
// none could learn a name from the one that writes the file.
#pragma once

#include <gst/gst.h>

#include "pipeline/config/config.hpp"

namespace ocellus::pipeline {

/// Adds a probe to the pad that follows the source's steps. Where several outputs write a snapshot or a clip
/// for an event, it gets the first one's.
void name_event_files(GstPad* analysed, const Source& source);

}  // namespace ocellus::pipeline
