// Plays a folder's pictures as one video.
#pragma once

#include <gst/gst.h>

#include <filesystem>

namespace ocellus {

/// Has the appsrc give the pictures as raw frames, at this many a second. One that cannot be read is an
/// error.
void feed_picture_sequence(GstElement* appsrc, const std::filesystem::path& folder, double frame_rate);

}  // namespace ocellus
