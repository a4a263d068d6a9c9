#pragma once

namespace ocellus {

/// Teaches this process's GStreamer to read the video in DHAV, the container of the .dav files that Dahua's
/// recorders and their rebrands export. Only the first call does anything.
void register_dhav_demuxer();

}  // namespace ocellus
