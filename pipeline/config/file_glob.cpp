#include "pipeline/config/file_glob.hpp"

#include <glib.h>
#include <glob.h>

#include <algorithm>
#include <map>
#include <set>

#include "models/support/text.hpp"
#include "runtime/core/check.hpp"

namespace ocellus::pipeline {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view wildcards = "*?[";

bool has_wildcard(const std::string& text) { return text.find_first_of(wildcards) != std::string::npos; }

/// Filters by extension, because a folder of recordings often also holds notes, indexes and results.
bool is_media(const fs::path& file, bool is_audio) {
  static const std::set<std::string> videos{".3gp", ".asf", ".avi", ".flv",  ".h264", ".h265", ".m2ts",
                                            ".m4v", ".mkv", ".mov", ".mp4",  ".mpeg", ".mpg",  ".mts",
                                            ".mxf", ".ogv", ".ts",  ".webm", ".wmv"};
  static const std::set<std::string> images{".bmp", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp"};
  static const std::set<std::string> audio{".aac", ".flac", ".m4a", ".mp3", ".oga", ".ogg", ".opus", ".wav"};
  const std::string extension = lower_case(file.extension().string());
  return videos.contains(extension) || (is_audio ? audio : images).contains(extension);
}

/// Returns the matching files, sorted, without hidden ones. Wildcard characters in `folder` are literal.
std::vector<fs::path> files_matching(const fs::path& folder, const fs::path& pattern) {
  std::string literal;
  for (const char each : folder.string()) {
    if (each == '\\' || wildcards.find(each) != std::string_view::npos) literal += '\\';
    literal += each;
  }
  glob_t found{};
  glob((literal / pattern).c_str(), GLOB_NOSORT, nullptr, &found);
  std::vector<fs::path> files(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  globfree(&found);
  std::error_code ignored;
  std::erase_if(files, [&](const fs::path& file) { return !is_regular_file(file, ignored); });
  std::ranges::sort(files);
  return files;
}

std::vector<MatchedFile> name_files(const std::vector<fs::path>& files, const fs::path& folder) {
  const auto name_of = [&](const fs::path& file) {
    g_autofree char* valid = g_utf8_make_valid(file.lexically_relative(folder).c_str(), -1);
    return join(split(valid, '/'), "-");
  };
  const auto short_name_of = [&](fs::path file) { return name_of(file.replace_extension()); };
  std::map<std::string, int> name_counts;
  for (const fs::path& file : files) ++name_counts[short_name_of(file)];
  std::vector<MatchedFile> matches;
  for (const fs::path& file : files) {
    matches.push_back({name_counts[short_name_of(file)] > 1 ? name_of(file) : short_name_of(file), file});
  }
  return matches;
}

}  // namespace

std::vector<MatchedFile> expand_folder_or_glob(const fs::path& base, const std::string& address,
                                               bool is_audio) {
  std::error_code ignored;
  const fs::path full_path = base / address;
  if (is_directory(full_path, ignored)) {
    std::vector<fs::path> files = files_matching(full_path, "*");
    std::erase_if(files, [&](const fs::path& file) { return !is_media(file, is_audio); });
    check(!files.empty(), "expected {} in the folder {}, found none",
          is_audio ? "recordings" : "videos or pictures", full_path.string());
    return name_files(files, full_path);
  }
  if (!has_wildcard(address) || exists(full_path, ignored)) return {};

  fs::path folder = base;
  fs::path pattern;
  for (const fs::path& part : fs::path(address)) {
    (pattern.empty() && !has_wildcard(part) ? folder : pattern) /= part;
  }
  const std::vector<fs::path> files = files_matching(folder, pattern);
  check(!files.empty(), "no file matches {}", full_path.string());
  return name_files(files, folder);
}

}  // namespace ocellus::pipeline
