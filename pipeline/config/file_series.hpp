// The files that a step or an output names by a pattern: snapshots, recordings and clips.
#pragma once

#include "elements/support/files/retention.hpp"
#include "pipeline/config/config.hpp"
#include "pipeline/config/reader.hpp"

namespace ocellus::pipeline {

struct FileSeries {
  /// `step.writes_series()` must be true.
  explicit FileSeries(const Step& step);

  FilePattern pattern;
  RetentionLimits limits;
};

/// Reports each step or output whose retention would take another's files for its own.
void check_file_series(std::vector<Source> sources, Reader& reader);

}  // namespace ocellus::pipeline
