#pragma once

#include <gst/gst.h>

#include <string>

#include "elements/base/step_state.hpp"
#include "pipeline/config/config.hpp"

namespace ocellus::pipeline {

/// Keeps in the state folder whether a stream is down, so that the next process reports the end of its
/// outage. Only the streaming thread may use it.
class SavedOutage {
 public:
  /// `kind` tells apart a source's streams. `element` posts the warnings.
  SavedOutage(const Source& source, std::string kind, GstElement* element);

  /// Whether the folder had an outage that note() has not followed up. Call it before note().
  bool was_down();
  void note(bool is_down);

 private:
  StepState state_;
  bool was_down_ = false;
};

}  // namespace ocellus::pipeline
