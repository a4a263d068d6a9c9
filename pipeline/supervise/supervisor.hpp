#pragma once

#include <any>
#include <functional>
#include <mutex>

#include "ocellus/api.h"
#include "pipeline/supervise/watch.hpp"

namespace OCELLUS_PRIVATE ocellus {
namespace pipeline {

struct Config;
struct Source;
class FileQueue;
class SupervisedSource;

/// The supervisor's callbacks. They are called concurrently, from the sources' threads.
struct Hooks {
  /// Gets each warning, error and change of state, with its source's name in front and no password in it.
  std::function<void(const std::string& line)> log;
  /// Called for each pipeline, so again when a source restarts. An exception fails that source.
  std::function<void(const PipelineParts& parts)> on_start;
  /// Called once for each source, when it has ended or failed.
  std::function<void(const Source& source, const SourceStatus& status)> on_end;
  /// Called before on_end with an exception from the application's own code, which fails even a camera.
  std::function<void(const Source& source, const std::exception_ptr& thrown)> on_exception;
  /// Enables WatchedSource::next_frame().
  bool wants_frames = false;
  /// True if an application's callback gets every frame. A source then goes on even if all its outputs fail.
  bool takes_frames = false;
};

/// How far the folders and globs have been read, all together.
struct FileProgress {
  std::size_t files = 0;
  std::size_t ended = 0;
  /// The sum of the fractions that have been read of the running files.
  double partly_read = 0;
  std::int64_t frames = 0;
  /// Seconds of media.
  double position = 0;
};

/// Runs sources, each in a pipeline and a thread of its own, so that none can block another. A live source
/// that fails is restarted. A file source that fails ends without affecting the others. Thread-safe.
class Supervisor {
 public:
  explicit Supervisor(Hooks hooks);
  /// Stops every source, and waits until their outputs are complete.
  ~Supervisor();
  Supervisor(const Supervisor&) = delete;
  Supervisor& operator=(const Supervisor&) = delete;

  /// The names of the sources that apply() changed. Of a folder's files, only the first few are named.
  struct Changes {
    std::vector<std::string> added;
    std::vector<std::string> restarted;
    std::vector<std::string> removed;
  };

  /// Switches to the sources of `config`, without blocking. An unchanged source keeps running, or is
  /// restarted if it has failed. A changed or removed source is drained.
  Changes apply(const Config& config);
  /// Asks every source to drain and stop. Later calls to apply() do nothing.
  void stop();
  /// Asks those sources to stop that are neither files nor pushed by the application.
  void stop_cameras();
  /// Waits for every source to end or fail. Returns false on a timeout.
  bool wait_for(std::chrono::milliseconds time);
  /// The current sources that are not folders, in the order of the configuration, and then the folders' files
  /// that run or have just ended.
  std::vector<std::shared_ptr<WatchedSource>> sources() const;
  /// The status of every source and of each file of a folder, in the order of the configuration.
  std::vector<SourceStatus> status() const;
  /// Those of them that have failed.
  std::vector<SourceStatus> failures() const;
  /// The status of the sources that are not folders.
  std::vector<SourceStatus> status_without_folders() const;
  FileProgress file_progress() const;

 private:
  using Sources = std::vector<std::shared_ptr<SupervisedSource>>;

  const Hooks hooks_;
  const std::unique_ptr<FileQueue> files_;
  mutable std::mutex mutex_;
  /// The names of the sources and the folders, in the order of the configuration.
  std::vector<std::string> names_;
  Sources current_;
  /// Sources that were replaced or removed, and may still be draining.
  Sources leaving_;
  /// A copy of Config::loaded, so that a restart need not load the models again.
  std::vector<std::any> loaded_;
  bool stopped_ = false;
};

}  // namespace pipeline
}  // namespace ocellus
