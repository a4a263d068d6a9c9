#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "ocellus/api.h"

namespace OCELLUS_PRIVATE ocellus {
namespace pipeline {

/// The files of a folder or a glob, sorted by path. Each uses the length of its path plus 17 bytes of memory.
class FileList {
 public:
  class Builder;

  const std::filesystem::path& folder() const { return folder_; }
  /// Describes the folder's entries that were skipped, such as those that are not media. Empty if none was.
  const std::string& passed_over() const { return passed_over_; }

  std::size_t size() const { return files_.size(); }
  /// A file's path below the folder.
  std::string_view path(std::size_t index) const { return path_of(files_[index]); }
  /// The file's part of its source's name: its path with - for /, and with no extension. Where two names
  /// would be equal, it keeps the extension, and then the slashes too.
  std::string name(std::size_t index) const;
  std::optional<std::size_t> find(std::string_view path) const;
  /// The files whose index `is_kept` accepts, with the same names.
  FileList filtered(const std::function<bool(std::size_t index)>& is_kept) const;

 private:
  enum class Naming : std::uint8_t { stem, with_extension, with_slashes };
  struct File {
    /// Where the path starts in `paths_`.
    std::size_t offset = 0;
    Naming naming = Naming::stem;
  };

  std::string_view path_of(const File& file) const { return &paths_[file.offset]; }
  void lengthen_equal_names();

  std::filesystem::path folder_;
  std::string passed_over_;
  /// Every path, each followed by a NUL.
  std::string paths_;
  std::vector<File> files_;
};

class FileList::Builder {
 public:
  void add(std::string_view path);
  bool empty() const { return list_.files_.empty(); }
  FileList build(const std::filesystem::path& folder, std::string passed_over) &&;

 private:
  FileList list_;
};

/// Percent-encodes the bytes that are not UTF-8, so that names that differ only in those stay different.
std::string printable_file_name(std::string_view name);

}  // namespace pipeline
}  // namespace ocellus
