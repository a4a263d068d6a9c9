#pragma once

#include <chrono>
#include <mutex>

#include "pipeline/config/config.hpp"
#include "pipeline/http/metrics_collector.hpp"

namespace ocellus::command {

/// What `ocellus run` prints at its end. A source's figures cover all its runs, before and after reloads, and
/// those of a large folder cover all its files. Thread-safe.
class Summary {
 public:
  /// Call this before the configuration's sources start.
  void expect(const pipeline::Config& config);
  /// Keeps the collector that counts objects into and out of a source's zones, until that source ends.
  void watch(const std::string& source, std::shared_ptr<pipeline::MetricsCollector> collector);
  /// Adds the final status of a source that has ended.
  void add(const pipeline::Source& source, const SourceStatus& status);
  void report() const;

 private:
  using Clock = std::chrono::steady_clock;

  struct Totals {
    SourceStatus status;
    bool is_audio = false;
    Clock::time_point start = Clock::time_point::max();
    std::size_t runs = 0;
    std::size_t failed_runs = 0;
    std::map<std::string, Zone::Count> zones;
    /// By the output's name: the latest error.
    std::map<std::string, std::string> failed_outputs;
    /// By the output's index: the path that it wrote, as it is to be printed.
    std::map<std::size_t, std::string> written;
  };

  /// An entry of the pipeline file's `sources`.
  struct Entry {
    /// The entry's configuration, if it is a folder of media files.
    std::optional<pipeline::Source> folder;
    /// By the file's path for a small folder, and otherwise one with an empty key.
    std::map<std::string, Totals> totals;

    bool is_large_folder() const;  ///< Whether it has too many files to list one by one.
  };

  /// `shown` is the source, or the large folder that it is a file of.
  static void add_outputs(const pipeline::Source& source, const pipeline::Source& shown,
                          const SourceStatus& status, Totals& totals);
  static void report(const Entry& entry, const Totals& totals);

  mutable std::mutex mutex_;
  std::vector<std::string> order_;
  std::map<std::string, Entry> entries_;
  std::map<std::string, std::shared_ptr<pipeline::MetricsCollector>> collectors_;
};

}  // namespace ocellus::command
