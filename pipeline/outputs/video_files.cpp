#include "pipeline/outputs/video_files.hpp"

#include <tuple>
#include <utility>

#include "pipeline/config/video_format.hpp"
#include "pipeline/outputs/playable_length.hpp"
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

void expect_written(const fs::path& file, const std::error_code& error) {
  if (!error) return;
  fail_as(kind_of_errno(error.value(), ErrorKind::write), "{}: cannot be written: {}", file.string(),
          error.message());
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
  expect_written(output_.path, error);
  move_past_existing_files(output_, keeps_existing);
  // multifilesink replaces a still image in one step.
  if (video_format(output_.path).is_still) return;
  first_ = output_.segment > 0 ? numbered_video(output_.path, output_.first_segment) : output_.path;
  replaces_ = is_existing_file(first_);
  // The target of a link is replaced, and the link stays.
  if (replaces_) first_ = canonical(first_);
  is_hidden_ = replaces_ || !exists(symlink_status(first_, error));
  if (is_hidden_) hidden_ = first_.parent_path() / (".new-" + first_.filename().string());
  open_ = is_hidden_ ? hidden_ : first_;
}

void VideoFile::hide_first_file(GstElement* sink) {
  if (hidden_.empty()) return;
  if (output_.segment == 0) return g_object_set(sink, "location", hidden_.c_str(), nullptr);
  // A null name leaves the choice to splitmuxsink's own pattern.
  const auto name = +[](GstElement* /*sink*/, guint number, const VideoFile* self) -> gchar* {
    return std::cmp_equal(number, self->output_.first_segment) ? g_strdup(self->hidden_.c_str()) : nullptr;
  };
  g_signal_connect(sink, "format-location", G_CALLBACK(name), this);
}

fs::path VideoFile::note_open_segment(const fs::path& segment) {
  if (segment == hidden_) return first_;
  // If the folder is gone, the new segment fails too, and reports it.
  std::ignore = reveal_first_file();
  has_seen_open_ = false;
  return open_ = segment;
}

void VideoFile::note_frame() {
  if (is_hidden_ && !replaces_ && playable_length(hidden_) > 0) expect_written(first_, reveal_first_file());
  expect_not_deleted();
}

std::error_code VideoFile::reveal_first_file() {
  std::error_code error;
  if (!std::exchange(is_hidden_, false)) return error;
  rename(hidden_, first_, error);
  open_ = first_;
  return error;
}

void VideoFile::expect_not_deleted() {
  const auto now = std::chrono::steady_clock::now();
  if (open_.empty() || now < next_check_) return;
  next_check_ = now + std::chrono::seconds(1);
  std::error_code ignored;
  const bool is_there = exists(open_, ignored);
  if (!is_there && has_seen_open_)
    fail_as(ErrorKind::not_found, "{}: deleted while it was being written",
            (is_hidden_ ? first_ : open_).string());
  has_seen_open_ = is_there;
}

void VideoFile::close(bool is_complete) {
  if (!is_existing_file(open_)) return;
  if (is_complete) return expect_written(first_, reveal_first_file());
  std::error_code ignored;
  const std::uintmax_t length = replaces_ ? 0 : playable_length(open_);
  if (length == 0) {
    remove(open_, ignored);
  } else {
    resize_file(open_, length, ignored);
    std::ignore = reveal_first_file();
  }
}

}  // namespace ocellus::pipeline
