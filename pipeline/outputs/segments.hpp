// The numbered files of a video output. For gate.mp4 they are gate-00000.mp4, gate-00001.mp4 and so on.
#pragma once

#include <filesystem>
#include <map>
#include <set>

#include "pipeline/config/config.hpp"

namespace ocellus::pipeline {

std::filesystem::path numbered_video(const std::filesystem::path& video, int number);
/// The numbers of the video's files on the disk. A date, as in gate-20250131.mp4, is not such a number.
std::set<int> numbers_on_disk(const std::filesystem::path& video);

/// Deletes a video's oldest segments. It adds up durations rather than files, so that the short segments of
/// an output that keeps restarting do not push out older video, and it deletes only what our muxer wrote.
class SegmentRetention {
 public:
  /// With `is_recording`, the source is a file, and segments that a live source wrote are never deleted.
  SegmentRetention(const Output& video, bool is_recording)
      : video_(video.path), seconds_(video.segment), keep_(video.keep), is_recording_(is_recording) {}

  /// `open` is the segment that is being written, or empty.
  void delete_old_segments(const std::filesystem::path& open);

 private:
  bool may_delete(const std::filesystem::path& segment) const;
  double footage_of(int number);

  std::filesystem::path video_;
  double seconds_;
  int keep_;
  bool is_recording_;
  /// Each segment's duration, by its number, as a fraction of a full segment.
  std::map<int, double> footage_;
};

}  // namespace ocellus::pipeline
