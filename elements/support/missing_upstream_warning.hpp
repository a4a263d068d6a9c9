#pragma once

#include "elements/support/errors.hpp"

namespace ocellus {

/// Warns once if something that an earlier element should provide has never come, so that a missing element
/// does not just give no results.
class Reminder {
 public:
  Reminder(GstElement* element, const char* warning) : element_(element), warning_(warning) {}

  /// For each frame that could have had it.
  void note(bool provided) {
    settled_ |= provided;
    if (settled_ || ++frames_without_ < patience) return;
    post_warning(element_, warning_);
    settled_ = true;
  }

 private:
  static constexpr int patience = 50;

  GstElement* element_;
  const char* warning_;
  int frames_without_ = 0;
  bool settled_ = false;
};

}  // namespace ocellus
