// Which file a video output writes, so that it destroys no earlier recording.
#pragma once

#include <gst/gst.h>

#include <chrono>

#include "ocellus/api.h"
#include "pipeline/config/config.hpp"

namespace OCELLUS_PRIVATE ocellus {
namespace pipeline {

/// Gives the source's video outputs names or numbers that are not on the disk yet, as a run does at its
/// start.
void keep_existing_videos(Source& source, bool is_restart);

/// The file, or the series of segments, of one attempt to write a video output. Each file has a hidden
/// temporary name (.new-NAME) until it holds a frame, so that a kill leaves no video that does not play.
class VideoFile {
 public:
  /// Creates the folder, and chooses the file. Segment numbers continue after those on the disk. A single
  /// video that exists is kept beside a numbered one if `keeps_existing`, and is otherwise replaced by
  /// close().
  VideoFile(Output video, bool keeps_existing, bool is_live);

  /// The output with the path, or the first number, to write to.
  const Output& output() const { return output_; }
  /// Points the filesink or splitmuxsink at the hidden names. Call it before that element starts.
  void use_hidden_names(GstElement* sink);
  /// Takes the hidden name that splitmuxsink reports, and returns the one that users know the segment by.
  std::filesystem::path note_open_segment(const std::filesystem::path& hidden);
  /// Gives the open file its name once it plays. Throws if it has been deleted, as the muxer would go on
  /// writing to it unseen.
  void note_frame();
  bool is_hidden() const { return is_hidden_ || (output_.segment > 0 && open_.empty()); }
  /// Call this once the muxer has stopped. An incomplete file is cut back to the part that plays.
  void close(bool is_complete);
  /// How many frames its files hold after an incomplete close(). Nothing for a pipe or a still image.
  std::optional<std::int64_t> frames_on_disk() const { return frames_on_disk_; }

 private:
  std::filesystem::path path_on_disk() const;
  bool has_begun_to_play();
  /// Renames the open file from its hidden name to its final one.
  std::error_code reveal();
  void expect_not_deleted();

  Output output_;
  /// The name that the open file has, or will get. Empty for still images, and before the first segment.
  std::filesystem::path open_;
  /// A pipe or a device is never hidden.
  bool is_hidden_ = false;
  /// True if an existing file has the final name. It is replaced only once the new file is complete.
  bool replaces_ = false;
  /// A recording's single MP4 file has no fragments, so it plays only once it is complete.
  bool plays_while_open_ = true;
  /// The open file did not play at this size.
  std::uintmax_t checked_size_ = 0;
  std::optional<std::int64_t> frames_on_disk_;
  /// True if the last check found the open file on the disk.
  bool has_seen_open_ = false;
  std::chrono::steady_clock::time_point next_check_;
};

}  // namespace pipeline
}  // namespace ocellus
