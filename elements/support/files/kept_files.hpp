// The files of one output that retention may delete, in the order of their age.
#pragma once

#include <sys/stat.h>

#include <filesystem>
#include <map>
#include <optional>
#include <set>

namespace ocellus {

class KeptFiles {
 public:
  struct File {
    /// When it was last written, in nanoseconds since the Unix epoch.
    std::int64_t time = 0;
    std::string path;
    dev_t device = 0;
    ino_t inode = 0;
    auto operator<=>(const File&) const = default;
  };

  /// Only a live source's output may delete a live source's files.
  explicit KeptFiles(bool is_live) : is_live_(is_live) {}

  /// Whether it is a regular file whose header has a mark that lets this output delete it.
  bool is_own(const std::filesystem::path& path) const;
  /// Reads the file's size and age anew. A file that has gone is forgotten.
  void update(const std::string& path);
  void update_all();
  bool contains(const std::string& path) const { return by_path_.contains(path); }
  /// Deletes the file, and the folders below `root` that are then empty. Returns false, and keeps the file,
  /// if a process is writing it. A file that is not our own, or that cannot be deleted, is forgotten, and the
  /// latter throws.
  bool remove(File file, const std::filesystem::path& root);

  const std::set<File>& oldest_first() const { return by_age_; }
  /// A file with several names counts once.
  double bytes() const { return static_cast<double>(bytes_); }

 private:
  struct Contents {
    std::int64_t bytes = 0;
    int names = 0;
  };

  void forget(const std::string& path);

  bool is_live_;
  std::set<File> by_age_;
  std::map<std::string_view, std::set<File>::const_iterator> by_path_;
  std::map<std::pair<dev_t, ino_t>, Contents> contents_;
  std::int64_t bytes_ = 0;
};

}  // namespace ocellus
