#include "pipeline/outputs/video_files.hpp"

#include <tuple>
#include <utility>

#include "pipeline/config/video_format.hpp"
#include "pipeline/outputs/playable_part.hpp"
#include "pipeline/outputs/segments.hpp"
#include "runtime/core/check.hpp"

namespace ocellus::pipeline {
namespace {

namespace fs = std::filesystem;

bool is_existing_file(const fs::path& path) {
  std::error_code ignored;
  return is_regular_file(path, ignored);
}

void choose_unused_name(Output& video, bool keeps_existing) {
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

constexpr std::string_view hidden_prefix = ".new-";

fs::path hidden_name(const fs::path& file) {
  return file.parent_path() / message("{}{}", hidden_prefix, file.filename().string());
}

void expect_written(const fs::path& file, const std::error_code& error) {
  if (!error) return;
  fail_as(kind_of_errno(error.value(), ErrorKind::write), "{}: cannot be written: {}", file.string(),
          error.message());
}

}  // namespace

void keep_existing_videos(Source& source, bool is_restart) {
  for (Output& output : source.outputs) {
    if (output.is_video())
      choose_unused_name(output, is_restart || source.keeps_earlier_results || source.file().empty());
  }
}

VideoFile::VideoFile(Output video, bool keeps_existing, bool is_live) : output_(std::move(video)) {
  std::error_code error;
  create_directories(absolute(output_.path).parent_path(), error);
  expect_written(output_.path, error);
  choose_unused_name(output_, keeps_existing);
  const VideoFormat format = video_format(output_.path);
  // multifilesink replaces a still image in one step.
  if (format.is_still) return;
  if (!is_fifo(output_.path, error)) frames_on_disk_ = 0;
  if (output_.segment > 0) return;
  plays_while_open_ = is_live || format.element == "matroskamux";
  replaces_ = is_existing_file(output_.path);
  // The target of a link is replaced, and the link stays.
  open_ = replaces_ ? canonical(output_.path) : output_.path;
  is_hidden_ = replaces_ || !exists(symlink_status(open_, error));
}

void VideoFile::use_hidden_names(GstElement* sink) {
  if (is_hidden_) g_object_set(sink, "location", path_on_disk().c_str(), nullptr);
  if (output_.segment == 0) return;
  const auto name = +[](GstElement* /*sink*/, guint number, const fs::path* video) {
    return g_strdup(hidden_name(numbered_video(*video, static_cast<int>(number))).c_str());
  };
  g_signal_connect(sink, "format-location", G_CALLBACK(name), &output_.path);
}

fs::path VideoFile::note_open_segment(const fs::path& hidden) {
  // If the segment before could not be written, or its folder is gone, the new one fails too, and reports it.
  const PlayablePart part = playable_part(path_on_disk());
  if (frames_on_disk_) *frames_on_disk_ += part.frames;
  if (std::error_code ignored; part.frames == 0 && is_hidden_) {
    remove(path_on_disk(), ignored);
  } else if (part.has_torn_end) {
    resize_file(path_on_disk(), part.bytes, ignored);
  }
  std::ignore = reveal();
  checked_size_ = 0;
  open_ = hidden.parent_path() / hidden.filename().string().substr(hidden_prefix.size());
  is_hidden_ = true;
  has_seen_open_ = false;
  return open_;
}

void VideoFile::note_frame() {
  if (is_hidden_ && !replaces_ && plays_while_open_ && has_begun_to_play()) expect_written(open_, reveal());
  expect_not_deleted();
}

bool VideoFile::has_begun_to_play() {
  std::error_code missing;
  const std::uintmax_t size = file_size(path_on_disk(), missing);
  return !missing && std::exchange(checked_size_, size) != size && playable_part(path_on_disk()).frames > 0;
}

fs::path VideoFile::path_on_disk() const { return is_hidden_ ? hidden_name(open_) : open_; }

std::error_code VideoFile::reveal() {
  std::error_code error;
  if (std::exchange(is_hidden_, false)) rename(hidden_name(open_), open_, error);
  return error;
}

void VideoFile::expect_not_deleted() {
  const auto now = std::chrono::steady_clock::now();
  if (open_.empty() || now < next_check_) return;
  next_check_ = now + std::chrono::seconds(1);
  std::error_code ignored;
  const bool is_there = exists(path_on_disk(), ignored);
  if (!is_there && has_seen_open_)
    fail_as(ErrorKind::not_found, "{}: deleted while it was being written", open_.string());
  has_seen_open_ = is_there;
}

void VideoFile::close(bool is_complete) {
  const fs::path file = path_on_disk();
  if (!is_existing_file(file)) return;
  if (is_complete) return expect_written(open_, reveal());
  std::error_code ignored;
  const PlayablePart part = replaces_ ? PlayablePart() : playable_part(file);
  if (frames_on_disk_) *frames_on_disk_ += part.frames;
  if (part.frames == 0) {
    remove(file, ignored);
  } else {
    resize_file(file, part.bytes, ignored);
    std::ignore = reveal();
  }
}

}  // namespace ocellus::pipeline
