#include "elements/import/results_file.hpp"

#include <algorithm>
#include <cstring>
#include <exception>

#include "elements/import/parse.hpp"
#include "models/support/text.hpp"
#include "runtime/core/check.hpp"
#include "runtime/core/file_versions.hpp"
#include "runtime/core/registry.hpp"

namespace ocellus {
namespace {

const ResultsFile::Run* run_among(const std::vector<ResultsFile::Run>& runs, const std::string& wanted) {
  if (wanted.empty()) return &runs.back();
  for (std::size_t i = 0; i < runs.size(); ++i) {
    if (runs[i].id == wanted || std::to_string(i + 1) == wanted) return &runs[i];
  }
  return nullptr;
}

}  // namespace

ResultsFile::ResultsFile(std::filesystem::path path) : path_(std::move(path)) {
  std::ifstream file = open();
  std::streamoff offset = 0;
  std::string line;
  bool is_from_camera = false;
  std::exception_ptr cut_line_error;
  for (std::int64_t number = 1; std::getline(file, line); ++number, offset += std::ssize(line) + 1) {
    if (trimmed(line).empty()) continue;
    try {
      is_from_camera |= with_context([&] { return message("{}:{}", path_.string(), number); },
                                     [&] { return add_line(line, offset); });
    } catch (const Error&) {
      // After a power cut, a file system may give zeros in place of the data that it had not written.
      if (!is_cut_short(line) && line.find('\0') == std::string::npos) throw;
      if (cut_line_error) continue;
      cut_line_error = std::current_exception();
      first_cut_line_ = number;
    }
  }
  if (cut_line_error && !is_from_camera) std::rethrow_exception(cut_line_error);
}

bool ResultsFile::add_line(std::string_view line, std::streamoff offset) {
  const FrameResults results = results_from_json(line, 1, 1);
  // A camera's outage belongs to no frame, so it is not replayed.
  if (results.frame < 0) return true;
  std::vector<Run>& runs = runs_[results.stream];
  const auto known = std::ranges::find(runs.rbegin(), runs.rend(), results.run, &Run::id);
  Run& run = known != runs.rend() ? *known : runs.emplace_back(Run{results.stream, results.run});
  check(run.offsets.emplace(results.frame, offset).second, "frame {} of the stream '{}' is given twice",
        results.frame, results.stream);
  return !run.id.empty();
}

std::shared_ptr<const ResultsFile> ResultsFile::shared(const std::filesystem::path& path) {
  FileRecorder::note(path);
  // The constructor reports a file that cannot be read.
  std::error_code ignored;
  const std::string key = message("{} {} {}", absolute(path, ignored).string(), file_size(path, ignored),
                                  last_write_time(path, ignored).time_since_epoch().count());
  return find_or_make<ResultsFile>(key, [&] { return std::make_shared<ResultsFile>(path); });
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
  for (const auto& [name, runs] : runs_) {
    for (const Run& run : runs) count += run.offsets.size();
  }
  return count;
}

std::string ResultsFile::stream_for(const std::string& wanted, bool exactly) const {
  if (runs_.empty() || runs_.contains(wanted)) return wanted;
  if (runs_.size() == 1 && !exactly) return runs_.begin()->first;
  std::vector<std::string> names;
  for (const auto& [name, runs] : runs_) names.push_back(name);
  fail("{} has no stream '{}', so set the property 'stream': {}", path_.string(), wanted,
       suggestion(wanted, names));
}

std::size_t ResultsFile::run_count(const std::string& stream) const {
  return runs_.contains(stream) ? runs_.at(stream).size() : 0;
}

const ResultsFile::Run* ResultsFile::find_run(const std::string& stream, const std::string& wanted) const {
  if (!runs_.contains(stream)) return nullptr;
  const std::vector<Run>& runs = runs_.at(stream);
  const Run* const run = run_among(runs, wanted);
  check(run != nullptr,
        "{} has no run '{}' of the stream '{}'; expected a run's id, or a number from 1 to {}",
        path_.string(), wanted, stream, runs.size());
  return run;
}

void ResultsFile::expect_run(const std::string& stream, const std::string& wanted) const {
  const auto has_run = [&](const auto& entry) { return run_among(entry.second, wanted) != nullptr; };
  if (runs_.empty() || (stream.empty() && std::ranges::any_of(runs_, has_run))) return;
  find_run(stream.empty() ? runs_.begin()->first : stream, wanted);
}

std::optional<FrameResults> ResultsFile::results(std::ifstream& file, const Run& run, std::int64_t frame,
                                                 int width, int height) const {
  const auto offset = run.offsets.find(frame);
  if (offset == run.offsets.end()) return std::nullopt;
  file.clear();
  std::string line;
  std::getline(file.seekg(offset->second), line);
  FrameResults results =
      with_context([&] { return message("{} has changed since it was opened", path_.string()); },
                   [&] { return results_from_json(line, width, height); });
  check(results.frame == frame && results.stream == run.stream && results.run == run.id,
        "{} has changed since it was opened", path_.string());
  return results;
}

}  // namespace ocellus
