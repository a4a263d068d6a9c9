// The files of video outputs. For gate.mp4, the numbered ones are gate-00000.mp4, gate-00001.mp4 and so on.
#pragma once

#include <gst/gst.h>

#include <set>

#include "ocellus/api.h"
#include "pipeline/config/config.hpp"

namespace OCELLUS_PRIVATE ocellus {
namespace pipeline {

/// As printf reads it.
std::string segment_pattern(const std::filesystem::path& video);
/// The folders that must exist before the source starts.
std::set<std::filesystem::path> video_folders(const Source& source);
/// Makes segments go on after those on the disk. A single video that exists is left for a numbered one too,
/// if it cannot be made again: its source is not a file, or this is a restart.
void spare_earlier_videos(Source& source, bool is_restart);
/// Deletes the oldest of the segments that are finished, leaving as many as the output keeps.
void delete_old_segments(const Output& video, const std::filesystem::path& just_finished);
/// Makes the capsfilter in front of an encoder insist on the size and colours of its first frame, so that
/// later ones are fitted to them. Matroska refuses a change, and MP4 loses the frames after it.
void hold_to_first_frame(GstElement* filter);

}  // namespace pipeline
}  // namespace ocellus
