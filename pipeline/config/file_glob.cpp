#include "pipeline/config/file_glob.hpp"

#include <glob.h>

#include <cerrno>
#include <map>
#include <memory>
#include <set>

#include "elements/support/picture_folder.hpp"
#include "models/support/text.hpp"
#include "runtime/core/check.hpp"

namespace ocellus::pipeline {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view wildcards = "*?[";

bool has_wildcard(const std::string& text) { return text.find_first_of(wildcards) != std::string::npos; }

/// Filters by extension, because a folder of recordings often also holds notes, indexes and results.
bool is_media(const fs::path& file, bool is_audio) {
  static const std::set<std::string> containers{".3g2", ".3gp", ".asf",  ".avi",  ".dav", ".divx", ".dv",
                                                ".f4v", ".flv", ".m2t",  ".m2ts", ".m4v", ".mkv",  ".mod",
                                                ".mov", ".mp4", ".mpeg", ".mpg",  ".mts", ".mxf",  ".ogv",
                                                ".ps",  ".ts",  ".vob",  ".webm", ".wmv"};
  static const std::set<std::string> raw_video{".264", ".265", ".avc",  ".h264",  ".h265", ".hevc",
                                               ".ivf", ".m2v", ".mjpg", ".mjpeg", ".y4m"};
  static const std::set<std::string> audio{".aac", ".ac3", ".aif", ".aiff", ".amr", ".au",   ".flac", ".m4a",
                                           ".mka", ".mp2", ".mp3", ".oga",  ".ogg", ".opus", ".wav",  ".wma"};
  const std::string extension = lower_case(file.extension().string());
  if (containers.contains(extension)) return true;
  return is_audio ? audio.contains(extension) : raw_video.contains(extension) || has_picture_extension(file);
}

/// What a listing leaves out, with one example of each kind, so that the text stays short.
class PassedOver {
 public:
  void add(const std::string& kind, const std::string& name) {
    constexpr std::size_t max_kinds = 12;
    Group& group = groups_[groups_.size() < max_kinds || groups_.contains(kind) ? kind : "of other kinds"];
    if (group.count++ == 0 || name < group.first) group.first = name;
  }

  /// Such as "a.idx and 2 more .idx, notes.txt". It is empty if nothing was left out.
  std::string text() const {
    std::vector<std::string> parts;
    for (const auto& [kind, group] : groups_) {
      parts.push_back(printable_file_name(group.first) +
                      (group.count > 1 ? message(" and {} more {}", group.count - 1, kind) : ""));
    }
    return join(parts);
  }

 private:
  struct Group {
    std::string first;
    std::size_t count = 0;
  };
  std::map<std::string, Group> groups_;
};

/// False for a folder, a pipe or a device: opening a pipe could block for ever. A broken link is accepted, so
/// that its source fails and says why.
bool is_worth_opening(const fs::path& file, const std::string& name, PassedOver& passed_over) {
  std::error_code ignored;
  const fs::file_status found = status(file, ignored);
  if (is_directory(found)) passed_over.add("among the subfolders", name + "/");
  if (is_other(found)) passed_over.add("among the pipes and devices", name);
  return !is_directory(found) && !is_other(found);
}

FileList list_folder(const fs::path& folder, bool is_audio) {
  FileList::Builder files;
  PassedOver passed_over;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error); !error && entry != fs::directory_iterator();
       entry.increment(error)) {
    const std::string name = entry->path().filename();
    const std::string extension = lower_case(entry->path().extension().string());
    if (!is_worth_opening(entry->path(), name, passed_over)) continue;
    if (name.starts_with('.')) {
      passed_over.add("among the hidden files", name);
    } else if (is_media(name, is_audio)) {
      files.add(name);
    } else {
      passed_over.add(extension.empty() ? "with no extension" : printable_file_name(extension), name);
    }
  }
  check(!error, "cannot list the folder {}: {}", folder.string(), error.message());
  const std::string others = passed_over.text();
  check(!files.empty(), "expected {} in the folder {}, found {}",
        is_audio ? "recordings" : "videos or pictures", folder.string(),
        others.empty() ? "none" : "only " + others);
  return std::move(files).build(folder, others);
}

/// Wildcard characters in `folder` are literal. As in a shell, a wildcard does not match a leading dot.
FileList list_matches(const fs::path& folder, const fs::path& pattern) {
  const std::string prefix = folder / "";
  std::string literal;
  for (const char each : prefix) {
    if (each == '\\' || wildcards.find(each) != std::string_view::npos) literal += '\\';
    literal += each;
  }
  // glob() passes no pointer of ours to its callback.
  static thread_local PassedOver passed_over;
  passed_over = {};
  const auto on_error = [](const char* path, int error) {
    if (error != ENOENT && error != ENOTDIR)
      passed_over.add("that cannot be listed", message("the unreadable folder {}", path));
    return 0;
  };
  glob_t found{};
  const std::unique_ptr<glob_t, void (*)(glob_t*)> owner(&found, globfree);
  check(glob((literal + pattern.string()).c_str(), GLOB_NOSORT, on_error, &found) != GLOB_NOSPACE,
        "out of memory while listing {}", (folder / pattern).string());
  FileList::Builder files;
  for (std::size_t i = 0; i < found.gl_pathc; ++i) {
    const fs::path file = found.gl_pathv[i];
    const std::string name = file.lexically_relative(folder);
    if (is_worth_opening(file, name, passed_over)) files.add(name);
  }
  const std::string others = passed_over.text();
  check(!files.empty(), "no file matches {}{}", (folder / pattern).string(),
        others.empty() ? "" : "; passed over " + others);
  return std::move(files).build(folder, others);
}

}  // namespace

std::optional<FileList> expand_folder_or_glob(const fs::path& base, const std::string& address,
                                              bool is_audio) {
  std::error_code ignored;
  const fs::path full_path = base / address;
  if (is_directory(full_path, ignored)) return list_folder(full_path, is_audio);
  if (!has_wildcard(address) || exists(full_path, ignored)) return std::nullopt;

  fs::path folder = base;
  fs::path pattern;
  for (const fs::path& part : fs::path(address)) {
    (pattern.empty() && !has_wildcard(part) ? folder : pattern) /= part;
  }
  return list_matches(folder, pattern);
}

}  // namespace ocellus::pipeline
