// What a supervisor shows of its sources, to a monitor or to an application.
#pragma once

#include "elements/support/refs.hpp"
#include "ocellus/api.h"
#include "ocellus/pipeline.hpp"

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
  /// has. Null if none comes in time, for sound, and without Hooks::wants_pictures. Frames cost nothing while
  /// nobody waits for one.
  virtual Ref<GstSample> next_picture(std::chrono::milliseconds patience) = 0;
};

/// A source's pipeline, built but not yet started, which is the moment to add probes. Nothing here is owned.
struct PipelineParts {
  struct Part {
    /// A step's `name` and kind, or an output's kind and that of its element.
    std::string name;
    std::string kind;
    GstElement* element = nullptr;
  };

  std::string source;
  GstElement* pipeline = nullptr;
  /// Where frames come in before the steps, and where they leave for the outputs.
  GstPad* decoded = nullptr;
  GstPad* analysed = nullptr;
  /// Ocellus's own elements, in order. Raw steps are left out.
  std::vector<Part> steps;
  /// Those in the outputs' branches, the publishers included.
  std::vector<Part> outputs;
};

}  // namespace pipeline
}  // namespace ocellus
