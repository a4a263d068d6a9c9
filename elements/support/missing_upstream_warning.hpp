#pragma once

#include "elements/support/errors.hpp"

namespace ocellus {

/// Warns once if the first frames all lack something that an upstream element should provide. Without it, a
/// missing element would silently give no results.
class MissingUpstreamWarning {
 public:
  MissingUpstreamWarning(GstElement* element, const char* warning) : element_(element), warning_(warning) {}

  /// Call this for each frame on which the upstream element could have provided its results.
  void note(bool provided, SourceLocation where = SourceLocation::current()) {
    done_ |= provided;
    if (done_ || ++frames_without_ < max_frames_without) return;
    post_warning(element_, bus_code_for(ErrorKind::format), warning_, where);
    done_ = true;
  }

 private:
  static constexpr int max_frames_without = 50;

  GstElement* element_;
  const char* warning_;
  int frames_without_ = 0;
  bool done_ = false;
};

}  // namespace ocellus
