#pragma once

#include <chrono>
#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <tuple>

#include "pipeline/config/config.hpp"

namespace ocellus::command {

/// Keeps two processes from running a live source under one name with one state folder, which would count
/// and report everything twice. Each name locks a byte of a file in the folder, and the kernel releases that
/// however the process ends. A source that keeps no counts or messages there conflicts only if it writes the
/// same files. The folder of a store or of recordings is locked too, whatever the state folder. A folder in
/// which no lock can be had goes without.
class SourceLocks {
 public:
  SourceLocks() = default;
  ~SourceLocks();
  SourceLocks(const SourceLocks&) = delete;
  SourceLocks& operator=(const SourceLocks&) = delete;

  /// Takes the locks of these sources, and releases all others. If another process still has one after
  /// `patience`, it throws, and keeps the locks that it had.
  void switch_to(const pipeline::Config& config, std::chrono::seconds patience);
  /// The same, but it neither waits nor throws. Returns the names of the sources that another process has.
  std::set<std::string> switch_to_free(const pipeline::Config& config);

 private:
  struct Lock {
    std::filesystem::path file;
    std::string source;
    /// A file that the source writes, or empty for what it keeps in the state folder.
    std::string output;
    /// True if `file` is the folder of that output.
    bool is_folder = false;

    bool operator<(const Lock& other) const {
      return std::tie(file, source, output) < std::tie(other.file, other.source, other.output);
    }
    std::string key() const { return output.empty() ? source : source + '\0' + output; }
  };

  static std::set<Lock> locks_of(const pipeline::Config& config);
  static Lock lock_beside(const std::filesystem::path& output, const std::string& source);
  /// Returns false only if another process has the lock.
  bool take(const Lock& lock);
  void keep_only(const std::set<Lock>& kept);

  std::map<std::filesystem::path, int> descriptors_;
  std::set<Lock> held_;
};

}  // namespace ocellus::command
