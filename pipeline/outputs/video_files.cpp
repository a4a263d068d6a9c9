#include "pipeline/outputs/video_files.hpp"

#include <fstream>
#include <utility>

#include "pipeline/config/video_format.hpp"
#include "pipeline/outputs/segments.hpp"
#include "runtime/core/check.hpp"

namespace ocellus::pipeline {
namespace {

namespace fs = std::filesystem;

bool is_existing_file(const fs::path& path) {
  std::error_code ignored;
  return is_regular_file(path, ignored);
}

void move_past_existing_files(Output& video, bool keeps_existing) {
  if (video_format(video.path).is_still) return;
  if (video.segment == 0 && !(keeps_existing && is_existing_file(video.path))) return;
  const std::set<int> numbers = numbers_on_disk(video.path);
  int next = numbers.empty() ? (video.segment > 0 ? 0 : 1) : *numbers.rbegin() + 1;
  while (is_existing_file(numbered_video(video.path, next))) ++next;
  if (video.segment > 0) {
    video.first_segment = next;
  } else {
    video.path = numbered_video(video.path, next);
  }
}

/// Whether a video ends within its header: before an MP4 file's media data, or Matroska's first cluster.
bool has_no_frame(const fs::path& file) {
  std::string start(8192, '\0');
  std::ifstream stream(file, std::ios::binary);
  if (stream.read(start.data(), std::ssize(start))) return false;
  return start.find("mdat") == std::string::npos && start.find("\x1f\x43\xb6\x75") == std::string::npos;
}

}  // namespace

void keep_existing_videos(Source& source, bool is_restart) {
  for (Output& output : source.outputs) {
    if (output.is_video())
      move_past_existing_files(output, is_restart || source.keeps_earlier_results || source.file().empty());
  }
}

VideoFile::VideoFile(Output video, bool keeps_existing) : output_(std::move(video)) {
  std::error_code error;
  create_directories(absolute(output_.path).parent_path(), error);
  if (error) {
    fail_as(kind_of_errno(error.value(), ErrorKind::write), "{}: cannot be written: {}",
            output_.path.string(), error.message());
  }
  move_past_existing_files(output_, keeps_existing);
  // multifilesink replaces a still image in one step.
  if (output_.segment > 0 || video_format(output_.path).is_still) return;
  if (is_existing_file(output_.path)) {
    replaced_ = output_.path;
    const fs::path target = canonical(replaced_);
    output_.path = target.parent_path() / (".new-" + replaced_.filename().string());
  }
  open_ = output_.path;
}

void VideoFile::note_open_segment(const fs::path& segment) {
  open_ = segment;
  has_seen_open_ = false;
}

void VideoFile::expect_not_deleted() {
  const auto now = std::chrono::steady_clock::now();
  if (open_.empty() || now < next_check_) return;
  next_check_ = now + std::chrono::seconds(1);
  std::error_code ignored;
  const bool is_there = exists(open_, ignored);
  if (!is_there && has_seen_open_)
    fail_as(ErrorKind::not_found, "{}: deleted while it was being written", open_.string());
  has_seen_open_ = is_there;
}

void VideoFile::close(bool is_complete) {
  if (!is_existing_file(open_)) return;
  if (!replaced_.empty() && is_complete) return rename(open_, weakly_canonical(replaced_));
  std::error_code ignored;
  if (!replaced_.empty() || (!is_complete && has_no_frame(open_))) remove(open_, ignored);
}

}  // namespace ocellus::pipeline
