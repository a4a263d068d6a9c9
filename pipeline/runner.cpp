#include "pipeline/runner.hpp"

#include <poll.h>

#include <algorithm>

namespace ocellus::pipeline {

Runner::Runner(const Config& config, const Log& log) {
  for (const Source& source : config.sources) streams_.emplace_back(source, log);
}

bool Runner::run_for(std::chrono::milliseconds time) {
  const auto until = std::chrono::steady_clock::now() + time;
  while (true) {
    std::vector<pollfd> buses;
    for (RunningSource& stream : streams_) {
      stream.service();
      if (!stream.ended()) buses.push_back({.fd = stream.descriptor(), .events = POLLIN});
    }
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(until - std::chrono::steady_clock::now());
    if (buses.empty() || left.count() <= 0) return !buses.empty();
    poll(buses.data(), buses.size(), static_cast<int>(left.count()));
  }
}

void Runner::stop() { std::ranges::for_each(streams_, &RunningSource::stop); }

std::vector<SourceStatus> Runner::status() const {
  std::vector<SourceStatus> all;
  for (const RunningSource& stream : streams_) all.push_back(stream.status());
  return all;
}

}  // namespace ocellus::pipeline
