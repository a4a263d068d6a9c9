// The files of video outputs. For gate.mp4, the numbered ones are gate-00000.mp4, gate-00001.mp4 and so on.
#pragma once

#include "ocellus/api.h"
#include "pipeline/config/config.hpp"

namespace OCELLUS_PRIVATE ocellus {
namespace pipeline {

/// Adjusts the video outputs so that they do not overwrite earlier recordings. Segment numbers continue after
/// the highest on disk. A single-file video that already exists is kept, and a numbered file is written
/// instead, if the source is not a file or this is a restart.
void keep_existing_videos(Source& source, bool is_restart);
/// Deletes the oldest of the segments that are finished, leaving as many as the output keeps.
void delete_old_segments(const Output& video, const std::filesystem::path& just_finished);
/// Deletes the single-file videos of a run that gave no frame, as they would not play.
void delete_empty_videos(const Source& source);

}  // namespace pipeline
}  // namespace ocellus
