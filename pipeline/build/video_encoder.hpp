// Helpers that prepare the encoder and the files of a video output.
#pragma once

#include <gst/gst.h>

#include <set>

#include "pipeline/config/config.hpp"

namespace ocellus::pipeline {

/// The printf pattern of a video's segments: gate.mp4 gives gate-%05d.mp4.
std::string segment_pattern(const std::filesystem::path& video);
/// The folders that must exist before the source starts.
std::set<std::filesystem::path> video_folders(const Source& source);
/// Fixes the capsfilter in front of an encoder at the size and colours of its first frame, so that later
/// frames are converted to them. Matroska rejects a change of caps, and MP4 loses the frames after one.
void fix_caps_at_first_frame(GstElement* filter);

}  // namespace ocellus::pipeline
