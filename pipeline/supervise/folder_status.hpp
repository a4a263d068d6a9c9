#pragma once

#include "pipeline/config/config.hpp"
#include "pipeline/supervise/supervisor.hpp"

namespace ocellus::pipeline {

/// Which files of a folder have run, and how each ended. It uses 32 bytes of memory for a file, unless that
/// failed or lost frames. Not thread-safe.
class FolderStatus {
 public:
  /// `before` is the folder's status before a reload of the configuration, or null. Files that it has too
  /// keep their status, but those that failed, or whose settings have changed, wait to run again.
  FolderStatus(Source folder, const FolderStatus* before, Supervisor::Changes& changes);

  const Source& source() const { return folder_; }
  /// Marks the first waiting file as running, and returns its index.
  std::optional<std::size_t> start_next();
  bool is_running(std::size_t index) const { return files_[index].stage == Stage::running; }
  /// Whether the file has run under earlier settings.
  bool is_restart(std::size_t index) const { return files_[index].is_restart; }
  void note_end(std::size_t index, const SourceStatus& status);

  /// A file that has not ended is `starting`.
  SourceStatus status(std::size_t index) const;
  std::vector<SourceStatus> failures() const;
  std::size_t ended_files() const { return ended_files_; }
  /// The frames and the seconds of media in the files that have ended.
  std::int64_t frames() const { return frames_; }
  double position() const { return position_; }

 private:
  enum class Stage : std::uint8_t { waiting, running, ended };
  struct File {
    std::int64_t frames = 0;
    double position = 0;
    /// Negative if it is unknown.
    double duration = -1;
    float elapsed = 0;
    Stage stage = Stage::waiting;
    bool is_restart = false;
  };

  /// Returns whether the file has to run again.
  bool take_over(std::size_t index, const FolderStatus& before, std::size_t old_index, bool is_same);

  Source folder_;
  std::vector<File> files_;
  /// The whole status of each file that failed or lost frames, which a File has no room for.
  std::map<std::size_t, SourceStatus> failed_or_lossy_;
  /// The outputs' status, stored once for all the ended files that are not in `failed_or_lossy_`.
  std::vector<OutputStatus> ended_outputs_;
  /// No file before this one is waiting.
  std::size_t next_ = 0;
  std::size_t ended_files_ = 0;
  std::int64_t frames_ = 0;
  double position_ = 0;
};

/// Adds the files of a folder that a reload has removed. `after` is null if the whole folder is gone.
void list_removed_files(const Source& before, const Source* after, Supervisor::Changes& changes);

}  // namespace ocellus::pipeline
