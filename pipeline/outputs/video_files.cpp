#include "pipeline/outputs/video_files.hpp"

#include <set>

#include "elements/support/logging.hpp"
#include "pipeline/config/video_format.hpp"
#include "runtime/core/check.hpp"

namespace ocellus::pipeline {
namespace {

namespace fs = std::filesystem;

fs::path numbered(const fs::path& video, int number) {
  return video.parent_path() /
         message("{}-{:05}{}", video.stem().string(), number, video.extension().string());
}

std::optional<int> number_of(const fs::path& file, const fs::path& video) {
  const std::string stem = file.stem().string();
  gint64 number = 0;
  if (!g_ascii_string_to_signed(stem.substr(stem.rfind('-') + 1).c_str(), 10, 0, G_MAXINT - 1, &number,
                                nullptr))
    return {};
  if (numbered(video, static_cast<int>(number)).filename() != file.filename()) return {};
  return number;
}

std::set<int> numbers_on_disk(const fs::path& video) {
  std::set<int> numbers;
  std::error_code no_folder_yet;
  for (const fs::directory_entry& entry :
       fs::directory_iterator(absolute(video).parent_path(), no_folder_yet)) {
    if (const std::optional<int> number = number_of(entry.path(), video)) numbers.insert(*number);
  }
  return numbers;
}

}  // namespace

void keep_existing_videos(Source& source, bool is_restart) {
  for (Output& output : source.outputs) {
    if (!output.is_video() || video_format(output.path).is_still) continue;
    const std::set<int> numbers = numbers_on_disk(output.path);
    const int next = numbers.empty() ? 0 : *numbers.rbegin() + 1;
    std::error_code ignored;
    if (output.segment > 0) {
      output.first_segment = next;
    } else if ((is_restart || source.file().empty()) && is_regular_file(output.path, ignored)) {
      output.path = numbered(output.path, std::max(next, 1));
    }
  }
}

void delete_old_segments(const Output& video, const fs::path& just_finished) {
  if (video.keep == 0) return;
  std::set<int> numbers = numbers_on_disk(video.path);
  numbers.erase(numbers.upper_bound(number_of(just_finished, video.path).value_or(-1)), numbers.end());
  for (; std::ssize(numbers) > video.keep; numbers.erase(numbers.begin())) {
    const fs::path oldest = numbered(video.path, *numbers.begin());
    Log::pipeline().info("deleting {}, to keep {} segments", oldest.string(), video.keep);
    remove(oldest);
  }
}

void delete_empty_videos(const Source& source) {
  for (const Output& output : source.outputs) {
    std::error_code ignored;
    if (output.is_video() && output.segment == 0 && is_regular_file(output.path, ignored))
      remove(output.path, ignored);
  }
}

}  // namespace ocellus::pipeline
