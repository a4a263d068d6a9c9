// A read-only view of a supervised source, for the HTTP monitor or an application.
#pragma once

#include "elements/support/refs.hpp"
#include "ocellus/api.h"
#include "ocellus/pipeline.hpp"
#include "pipeline/build/pipeline_parts.hpp"

namespace OCELLUS_PRIVATE ocellus {
namespace pipeline {

/// Thread-safe. It stays valid after the source has ended or been removed.
class WatchedSource {
 public:
  WatchedSource() = default;
  WatchedSource(const WatchedSource&) = delete;
  WatchedSource& operator=(const WatchedSource&) = delete;
  virtual ~WatchedSource() = default;

  virtual SourceStatus status() const = 0;
  /// Waits for the next raw frame, with its results. The frame has passed every `redact` step of the source
  /// and of its outputs. Returns null on a timeout, for an audio source, or if Hooks::wants_frames is false.
  /// No frame is retained while no caller is waiting.
  virtual Ref<GstSample> next_frame(std::chrono::milliseconds timeout) = 0;
};

}  // namespace pipeline
}  // namespace ocellus
