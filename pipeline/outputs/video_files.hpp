// Which file a video output writes, so that it destroys no earlier recording.
#pragma once

#include <gst/gst.h>

#include <chrono>

#include "ocellus/api.h"
#include "pipeline/config/config.hpp"

namespace OCELLUS_PRIVATE ocellus {
namespace pipeline {

/// Moves the source's video outputs past the files on the disk, as a run would when it starts.
void keep_existing_videos(Source& source, bool is_restart);

/// The file, or the series of segments, of one attempt to write a video output. The first file has a hidden
/// name until it holds a frame, so that a kill leaves no video that does not play. A later segment is opened
/// together with its first GOP.
class VideoFile {
 public:
  /// Creates the folder, and chooses the file. Segment numbers continue after those on the disk. A single
  /// video that exists is kept beside a numbered one if `keeps_existing`, and is otherwise replaced by
  /// close().
  VideoFile(Output video, bool keeps_existing);

  /// The output with the path, or the first number, to write to.
  const Output& output() const { return output_; }
  /// Points the filesink or splitmuxsink at the hidden name. Call it before that element starts.
  void hide_first_file(GstElement* sink);
  /// Returns the name that users know the segment by.
  std::filesystem::path note_open_segment(const std::filesystem::path& segment);
  /// Gives the first file its name once it plays. Throws if the open file has been deleted, as the muxer
  /// would go on writing to it unseen.
  void note_frame();
  bool is_hidden() const { return is_hidden_; }
  /// Call this once the muxer has stopped. An incomplete file is cut back to the part that plays.
  void close(bool is_complete);

 private:
  std::error_code reveal_first_file();
  void expect_not_deleted();

  Output output_;
  std::filesystem::path first_;
  /// Empty if the first file is written under its own name, as a pipe or a device is.
  std::filesystem::path hidden_;
  bool is_hidden_ = false;
  bool replaces_ = false;
  /// The file that the muxer has open, if that is known.
  std::filesystem::path open_;
  bool has_seen_open_ = false;
  std::chrono::steady_clock::time_point next_check_;
};

}  // namespace pipeline
}  // namespace ocellus
