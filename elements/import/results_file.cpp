#include "elements/import/results_file.hpp"

#include <cstring>

#include "elements/import/parse.hpp"
#include "models/support/text.hpp"
#include "runtime/core/check.hpp"

namespace ocellus {

ResultsFile::ResultsFile(std::filesystem::path path) : path_(std::move(path)) {
  std::ifstream file = open();
  std::streamoff offset = 0;
  std::string line;
  for (std::int64_t number = 1; std::getline(file, line); ++number, offset += std::ssize(line) + 1) {
    if (trimmed(line).empty()) continue;
    with_context([&] { return message("{}:{}", path_.string(), number); },
                 [&] {
                   const FrameResults results = results_from_json(line, 1, 1);
                   check(offsets_[results.stream].emplace(results.frame, offset).second,
                         "frame {} of the stream '{}' is given twice", results.frame, results.stream);
                 });
  }
}

std::ifstream ResultsFile::open() const {
  std::error_code error;
  const bool is_file = is_regular_file(path_, error);
  check(is_file, "{}: {}", path_.string(), error ? error.message() : "expected a file of JSON lines");
  std::ifstream file(path_, std::ios::binary);
  if (!file.is_open())
    fail_as(kind_of_errno(errno, ErrorKind::read), "{}: {}", path_.string(), std::strerror(errno));
  return file;
}

std::size_t ResultsFile::frame_count() const {
  std::size_t count = 0;
  for (const auto& [name, frames] : offsets_) count += frames.size();
  return count;
}

std::string ResultsFile::stream_for(const std::string& wanted, bool exactly) const {
  if (offsets_.empty() || offsets_.contains(wanted)) return wanted;
  if (offsets_.size() == 1 && !exactly) return offsets_.begin()->first;
  std::vector<std::string> names;
  for (const auto& [name, frames] : offsets_) names.push_back(name);
  fail("{} has no stream '{}', so set the property 'stream': {}", path_.string(), wanted,
       suggestion(wanted, names));
}

std::optional<FrameResults> ResultsFile::results(std::ifstream& file, const std::string& stream,
                                                 std::int64_t frame, int width, int height) const {
  const auto frames = offsets_.find(stream);
  if (frames == offsets_.end() || !frames->second.contains(frame)) return std::nullopt;
  file.clear();
  std::string line;
  std::getline(file.seekg(frames->second.at(frame)), line);
  FrameResults results =
      with_context([&] { return message("{} has changed since it was opened", path_.string()); },
                   [&] { return results_from_json(line, width, height); });
  check(results.frame == frame && results.stream == stream, "{} has changed since it was opened",
        path_.string());
  if (width > 0) results.scale_to(width, height);
  return results;
}

}  // namespace ocellus
