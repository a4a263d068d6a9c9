// Which file a video output writes, so that it destroys no earlier recording.
#pragma once

#include <chrono>

#include "ocellus/api.h"
#include "pipeline/config/config.hpp"

namespace OCELLUS_PRIVATE ocellus {
namespace pipeline {

/// Moves the source's video outputs past the files on the disk, as a run would when it starts.
void keep_existing_videos(Source& source, bool is_restart);

/// The file, or the series of segments, of one attempt to write a video output.
class VideoFile {
 public:
  /// Creates the folder, and chooses the file. Segment numbers continue after those on the disk. A single
  /// video that exists is kept beside a numbered one if `keeps_existing`, and is otherwise replaced by
  /// close().
  VideoFile(Output video, bool keeps_existing);

  /// The output with the path, or the first number, to write to.
  const Output& output() const { return output_; }
  /// The path that users know the file by.
  const std::filesystem::path& shown_path() const { return replaced_.empty() ? output_.path : replaced_; }
  void note_open_segment(const std::filesystem::path& segment);
  /// Throws if the file has been deleted, as the muxer would go on writing to it unseen.
  void expect_not_deleted();
  /// Call this once the muxer has stopped. It deletes a file that holds no frame.
  void close(bool is_complete);

 private:
  Output output_;
  /// The earlier video that `output_.path` is to replace; empty if there is none.
  std::filesystem::path replaced_;
  /// The file that the muxer has open, if that is known.
  std::filesystem::path open_;
  bool has_seen_open_ = false;
  std::chrono::steady_clock::time_point next_check_;
};

}  // namespace pipeline
}  // namespace ocellus
