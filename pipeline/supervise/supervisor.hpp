#pragma once

#include <any>
#include <functional>
#include <mutex>

#include "ocellus/api.h"
#include "pipeline/supervise/watch.hpp"

namespace OCELLUS_PRIVATE ocellus {
namespace pipeline {

struct Config;
class SupervisedSource;

/// These are called from the sources' own threads, several at a time.
struct Hooks {
  /// Gets each warning, error and change of state, with its source's name in front and no password in it.
  std::function<void(const std::string& line)> log;
  /// Called for each pipeline, so again when a source restarts. What it throws is that source's failure.
  std::function<void(const PipelineParts& parts)> on_start;
  /// Called once for each source, when it is over.
  std::function<void(const SourceStatus& status)> on_end;
  /// Whether next_frame() is to give any.
  bool wants_frames = false;
};

/// Runs sources, each in a pipeline and a thread of its own, so that none can hold up another. A live source
/// that fails is restarted; a recording that fails ends alone. Any thread may use it.
class Supervisor {
 public:
  explicit Supervisor(Hooks hooks);
  /// Stops, and waits for the outputs to be finished.
  ~Supervisor();
  Supervisor(const Supervisor&) = delete;
  Supervisor& operator=(const Supervisor&) = delete;

  /// The names of the sources that apply() touched.
  struct Changes {
    std::vector<std::string> added;
    std::vector<std::string> restarted;
    std::vector<std::string> removed;
  };

  /// Makes these the sources that run, without waiting. One that is as before is left alone, unless it has
  /// failed; one that has changed or gone drains.
  Changes apply(const Config& config);
  /// Lets every source drain, for good.
  void stop();
  /// Returns whether every source is over, as soon as that is so or the time has passed.
  bool wait_for(std::chrono::milliseconds time);
  /// In the order of the configuration.
  std::vector<std::shared_ptr<WatchedSource>> sources() const;
  std::vector<SourceStatus> status() const;

 private:
  using Sources = std::vector<std::shared_ptr<SupervisedSource>>;

  const Hooks hooks_;
  mutable std::mutex mutex_;
  Sources current_;
  /// Replaced or removed, and perhaps still draining.
  Sources leaving_;
  /// What the configuration's check loaded, so that a restart need not load it again.
  std::vector<std::any> loaded_;
  bool stopped_ = false;
};

}  // namespace pipeline
}  // namespace ocellus
