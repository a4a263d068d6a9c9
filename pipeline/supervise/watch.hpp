// What a supervisor shows of its sources, to a monitor or to an application.
#pragma once

#include "elements/support/refs.hpp"
#include "ocellus/api.h"
#include "ocellus/pipeline.hpp"
#include "pipeline/build/pipeline_parts.hpp"

namespace OCELLUS_PRIVATE ocellus {
namespace pipeline {

/// Any thread may use it, also after the source has ended or been removed.
class WatchedSource {
 public:
  WatchedSource() = default;
  WatchedSource(const WatchedSource&) = delete;
  WatchedSource& operator=(const WatchedSource&) = delete;
  virtual ~WatchedSource() = default;

  virtual SourceStatus status() const = 0;
  /// The next raw frame, with its results, after every `redact` step that the source or any of its outputs
  /// has. Null if none comes in time, for sound, and without Hooks::wants_frames. Frames cost nothing while
  /// nobody waits for one.
  virtual Ref<GstSample> next_frame(std::chrono::milliseconds patience) = 0;
};

}  // namespace pipeline
}  // namespace ocellus
