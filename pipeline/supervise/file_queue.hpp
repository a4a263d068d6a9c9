#pragma once

#include <condition_variable>
#include <deque>
#include <list>
#include <thread>

#include "pipeline/supervise/folder_status.hpp"

namespace ocellus::pipeline {

/// Runs the files of all folders and globs in order, a few at a time. A file becomes a source only when its
/// turn comes. Thread-safe.
class FileQueue {
 public:
  using Clock = std::chrono::steady_clock;

  explicit FileQueue(Hooks hooks) : hooks_(std::move(hooks)) {}
  /// Stops, and waits for the running files.
  ~FileQueue();
  FileQueue(const FileQueue&) = delete;
  FileQueue& operator=(const FileQueue&) = delete;

  /// Switches to the folders among `sources`.
  void apply(const std::vector<Source>& sources, Supervisor::Changes& changes);
  /// Drains the running files, and starts no more.
  void stop();
  /// Waits until no file runs or is left to run. Returns false on a timeout.
  bool wait_until(Clock::time_point time) const;

  /// The last few files that have ended, and then the running ones.
  std::vector<std::shared_ptr<WatchedSource>> sources() const;
  /// The status of each file of the folder called `name`.
  std::vector<SourceStatus> status(const std::string& name) const;
  std::vector<SourceStatus> failures() const;
  FileProgress progress() const;

 private:
  struct Job {
    std::shared_ptr<SupervisedSource> source;
    /// The file's path below its folder.
    std::string path;
    /// True if a reload of the configuration has stopped it, so that its result does not count.
    bool is_leaving = false;
    bool has_ended = false;
  };

  void dispatch(const std::stop_token& stop);
  void collect_ended_locked();
  void start_waiting_locked();
  void start_locked(FolderStatus& folder, std::size_t index);

  const Hooks hooks_;
  mutable std::mutex mutex_;
  mutable std::condition_variable_any changed_;
  std::vector<FolderStatus> folders_;
  std::list<Job> jobs_;
  std::deque<std::shared_ptr<SupervisedSource>> recent_;
  /// Lines for Hooks::log, which must not be called with the lock held.
  std::vector<std::string> messages_;
  /// True while `dispatcher_`, the thread that collects ended files and starts waiting ones, has work to do.
  bool has_work_ = false;
  bool stopped_ = false;
  /// Started with the first folder.
  std::jthread dispatcher_;
};

}  // namespace ocellus::pipeline
