// Finds out which files a model was read from, and whether one of them has been replaced since.
#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "ocellus/api.h"

namespace OCELLUS_PRIVATE ocellus {

/// A set of files, each with a text that changes whenever the file is written or replaced.
class FileVersions {
 public:
  /// Adds the file as it is now, unless it is in the set.
  void add(const std::filesystem::path& file);
  void add(const FileVersions& others);
  /// The same files as they are now.
  FileVersions current() const;
  /// Each file's absolute path, and its version.
  const std::map<std::string, std::string>& versions() const { return versions_; }
  /// For use in a cache key.
  std::string text() const;

  bool operator==(const FileVersions&) const = default;

 private:
  std::map<std::string, std::string> versions_;
};

/// While it exists, collects the files that its thread reads. Recorders may be nested.
class FileRecorder {
 public:
  FileRecorder();
  ~FileRecorder();
  FileRecorder(const FileRecorder&) = delete;
  FileRecorder& operator=(const FileRecorder&) = delete;

  /// A reader calls this before it opens a file, so that a file that changes meanwhile counts as changed.
  static void note(const std::filesystem::path& file);
  /// A cache calls this with the files that it did not have to read again.
  static void note(const FileVersions& files);

  const FileVersions& files() const { return files_; }

 private:
  FileRecorder* const outer_;
  FileVersions files_;
};

}  // namespace ocellus
