// Runs a list of sources, a few files at a time, and hands their frames to the command.
#pragma once

#include <functional>
#include <string>

#include "ocellus/pipeline.hpp"
#include "pipeline/config/config.hpp"

namespace ocellus::command {

/// The callbacks get the source's index, and run one at a time.
struct SourceBatch {
  std::size_t size = 0;
  /// Sources start in order. One that is not a file does not wait for its turn, so those must come first.
  std::function<pipeline::Source(std::size_t)> source;
  /// Returns false to stop that source, and then gets no more of its frames.
  std::function<bool(std::size_t, const AnalysedFrame&)> on_frame;
  /// The error of a source that has failed is already reported.
  std::function<void(std::size_t, const SourceStatus&)> on_end;
  /// Goes in front of the progress line. With none, there is no such line.
  std::optional<std::string> title;
};

/// Returns the seconds that it took, once every source has ended or an Interruption has stopped them. An
/// exception from a callback stops them too, and is rethrown.
double run_batch(const SourceBatch& batch);

}  // namespace ocellus::command
