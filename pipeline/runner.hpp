#pragma once

#include <list>

#include "pipeline/running_source.hpp"

namespace ocellus::pipeline {

/// Runs every source of a configuration at once. One that fails ends alone.
class Runner {
 public:
  Runner(const Config& config, const Log& log);

  /// Serves the streams for that long at most. Returns whether any has yet to end.
  bool run_for(std::chrono::milliseconds time);
  /// Lets every stream drain; run_for() sees that through.
  void stop();
  /// In the order of the configuration's sources.
  std::vector<SourceStatus> status() const;

 private:
  std::list<RunningSource> streams_;
};

}  // namespace ocellus::pipeline
